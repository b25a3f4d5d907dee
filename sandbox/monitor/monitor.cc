#include "sandbox/monitor/monitor.h"

#include <poll.h>

#include "base/fail.h"
#include "base/mapping.h"
#include "base/text.h"
#include "base/unix_socket.h"
#include "sandbox/guest/control.h"
#include "vmm/machine_state.h"
#include "vmm/working_set.h"

namespace hutch {
namespace {

using vmm::Request;

// How long a monitor may be silent. A freeze may have to wait for a busy host's disk.
constexpr auto kTimeout = std::chrono::minutes(5);

// A process closes its sockets a little before it has ended.
constexpr auto kTimeToEnd = std::chrono::seconds(5);

constexpr size_t kPipeSize = kMiB;

}  // namespace

Monitor::Monitor(std::unique_ptr<MonitorProcess> process, Fd control)
    : process_(std::move(process)), control_(std::move(control)) {}

template <typename... Arguments>
void Monitor::send(Request request, const Arguments&... arguments) {
  Encoder encoder;
  encoder(request, arguments...);
  try {
    send_packet(control_.get(), encoder.bytes(), encoder.fds());
  } catch (const Error& error) {
    if (error.code() == ErrorCode::kDisconnected) {
      throw_if_ended();
    }
    throw;
  }
}

template <typename... Arguments>
std::string Monitor::call(Request request, const Arguments&... arguments) {
  send(request, arguments...);
  return receive_reply();
}

std::string Monitor::receive_reply() {
  await(control_.get());
  vmm::Reply reply;
  try {
    const Packet packet = receive_packet(control_.get()).value_or(Packet{});
    reply = decode<vmm::Reply>(to_bytes(packet.data));
  } catch (const Error&) {
    throw_if_ended();
    give_up("broke off its reply");
  }
  if (!reply.error.empty()) {
    fail(parse_error_code(reply.error).value_or(ErrorCode::kInternal), "{}", escape(reply.body));
  }
  return std::move(reply.body);
}

void Monitor::receive_stream(Request request, uint64_t max_size, const Sink& sink) {
  Pipe pipe = make_pipe();
  ::fcntl(pipe.reader.get(), F_SETPIPE_SZ, kPipeSize);
  send(request, pipe.writer);
  pipe.writer.reset();

  const Mapping buffer = Mapping::anonymous(kPipeSize);
  uint64_t total = 0;
  while (true) {
    await(pipe.reader.get());
    const size_t count = read_some(pipe.reader.get(), buffer.bytes());
    if (count == 0) {
      receive_reply();
      return;
    }
    total += count;
    if (total > max_size) {
      give_up("sent more than the machine holds");
    }
    try {
      sink(buffer.bytes().first(count));
    } catch (const Error&) {
      // Closing the pipe fails the monitor's next write, and the monitor replies with an error.
      // Read that reply now, or the next request would take it for its own.
      pipe.reader.reset();
      await(control_.get());
      receive_packet(control_.get());
      throw;
    }
  }
}

void Monitor::await(int fd) {
  if (!wait_ready(fd, POLLIN, Clock::now() + kTimeout)) {
    give_up("did not answer");
  }
}

void Monitor::give_up(std::string_view fault) {
  process_->kill();
  fail(ErrorCode::kSandboxCrashed, "its monitor {}, and was ended", fault);
}

bool Monitor::is_ending() const {
  return process_->has_ended(Clock::now() + kTimeToEnd);
}

void Monitor::throw_if_ended() const {
  if (is_ending()) {
    fail(ErrorCode::kSandboxCrashed, "{}", process_->end_reason());
  }
}

vmm::Started Monitor::start(uint64_t generation, vmm::MachineSpec spec,
                            const vmm::Unsynced& unsynced) {
  spec.vsock_listener = listen_unix(process_->folder().vsock_socket());
  send(Request::kStart, generation, spec, unsynced);
  // Close our copy of the listener, which would keep new streams waiting after the monitor has
  // ended.
  spec = {};
  return decode<vmm::Started>(to_bytes(receive_reply()));
}

vmm::Status Monitor::status() {
  const std::string reply = call(Request::kStatus);
  const auto version = Decoder(to_bytes(reply)).get<uint32_t>();
  if (version < vmm::kOldestControlVersion || version > vmm::kControlVersion) {
    fail(ErrorCode::kUnsupported,
         "its monitor speaks version {} of the control protocol, and this Hutch speaks {} to {}; "
         "pause it with the Hutch that started it",
         version, vmm::kOldestControlVersion, vmm::kControlVersion);
  }
  return decode<vmm::Status>(to_bytes(reply));
}

void Monitor::freeze() {
  call(Request::kFreeze);
}

void Monitor::thaw() {
  call(Request::kThaw);
}

void Monitor::save_state(const Sink& sink) {
  receive_stream(Request::kSaveState, vmm::kMaxMachineStateSize, sink);
}

void Monitor::save_memory(uint64_t memory_size, const Sink& sink) {
  // The index takes well under a hundredth of the pages that it describes.
  receive_stream(Request::kSaveMemory, memory_size + memory_size / 100, sink);
}

void Monitor::record_working_set(const Sink& sink) {
  receive_stream(Request::kRecordWorkingSet, vmm::kMaxWorkingSetFileSize, sink);
}

void Monitor::rebase(uint64_t generation, const vmm::RebaseSpec& spec) {
  call(Request::kRebase, generation, spec);
}

void Monitor::plug_disk(const vmm::FileDiskSpec& disk) {
  call(Request::kPlugDisk, disk);
}

void Monitor::attach_tap(const Fd& tap) {
  call(Request::kAttachTap, tap);
}

size_t Monitor::type(std::string_view input) {
  return std::min(decode<uint64_t>(to_bytes(call(Request::kType, input))), input.size());
}

Fd Monitor::connect_to_agent() const {
  // Connect without blocking, so that a monitor that has stopped accepting cannot stall its
  // supervisor.
  Fd stream = connect_unix(process_->folder().vsock_socket(), SOCK_STREAM | SOCK_NONBLOCK);
  set_nonblocking(stream.get(), false);
  send_all(stream.get(), bytes_of(kAgentPort));
  return stream;
}

}  // namespace hutch
