#include "sandbox/monitor/monitor.h"

#include "base/fail.h"
#include "base/unix_socket.h"
#include "sandbox/guest/control.h"
#include "vmm/working_set.h"

namespace hutch {
namespace {

using vmm::Request;

// A process closes its sockets a little before it has ended.
constexpr auto kTimeToEnd = std::chrono::seconds(5);

}  // namespace

Monitor::Monitor(std::unique_ptr<MonitorProcess> process, Fd control)
    : ControlChannel(std::move(control)), process_(std::move(process)) {}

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
  send(Request::kStart, generation, spec, unsynced, spec.working_set_use);
  generation_ = generation;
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
  const auto status = decode<vmm::Status>(to_bytes(reply));
  version_ = version;
  generation_ = status.generation;
  return status;
}

void Monitor::freeze() {
  call(Request::kFreeze);
}

void Monitor::thaw() {
  call(Request::kThaw);
}

void Monitor::record_working_set(const Sink& sink, std::chrono::seconds timeout) {
  receive_stream(Request::kRecordWorkingSet, vmm::kMaxWorkingSetFileSize, sink, timeout);
}

std::unique_ptr<Capture> Monitor::capture(uint64_t memory_size, const Fd& next_scratch) {
  auto sockets = make_socket_pair(SOCK_SEQPACKET);
  auto capture =
      std::make_unique<Capture>(std::move(sockets.first), process_->limits(), memory_size);
  // After an error this end must close first, since the Capture waits for that.
  const Fd theirs = std::move(sockets.second);
  call(Request::kCapture, theirs, next_scratch);
  return capture;
}

void Monitor::rebase(uint64_t generation, const vmm::RebaseSpec& spec) {
  call(Request::kRebase, generation, spec);
  generation_ = generation;
}

void Monitor::plug_disk(const vmm::FileDiskSpec& disk) {
  call(Request::kPlugDisk, disk);
}

void Monitor::attach_tap(const Fd& tap) {
  call(Request::kAttachTap, tap);
}

std::string Monitor::console() {
  return call(Request::kConsole);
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
