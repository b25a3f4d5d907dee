#include "sandbox/monitor/control_channel.h"

#include <fcntl.h>
#include <poll.h>

#include "base/close_on_fork.h"
#include "base/fail.h"
#include "base/io.h"
#include "base/mapping.h"
#include "base/size.h"
#include "base/text.h"
#include "base/unix_socket.h"
#include "vmm/machine_state.h"

namespace hutch {
namespace {

using vmm::Request;

constexpr size_t kPipeSize = kMiB;

}  // namespace

void ControlChannel::send_encoded(const Encoder& request) {
  try {
    send_packet(socket_.get(), request.bytes(), request.fds());
  } catch (const Error& error) {
    if (error.code() == ErrorCode::kDisconnected) {
      throw_if_ended();
    }
    throw;
  }
}

std::string ControlChannel::receive_reply(std::chrono::seconds timeout) {
  await(socket_.get(), timeout);
  vmm::Reply reply;
  try {
    const Packet packet = receive_packet(socket_.get()).value_or(Packet{});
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

void ControlChannel::receive_stream(Request request, uint64_t max_size, const Sink& sink,
                                    std::chrono::seconds timeout) {
  // A monitor that is blocked on this pipe does not watch its lifeline.
  Pipe pipe;
  CloseOnFork reader([&] { return std::move((pipe = make_pipe()).reader); });
  ::fcntl(reader.get(), F_SETPIPE_SZ, kPipeSize);
  send(request, pipe.writer);
  pipe.writer.reset();

  const Mapping buffer = Mapping::anonymous(kPipeSize);
  uint64_t total = 0;
  while (true) {
    await(reader.get(), timeout);
    const size_t count = read_some(reader.get(), buffer.bytes());
    if (count == 0) {
      receive_reply(timeout);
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
      reader = {};
      await(socket_.get(), timeout);
      receive_packet(socket_.get());
      throw;
    }
  }
}

void ControlChannel::await(int fd, std::chrono::seconds timeout) {
  if (!wait_ready(fd, POLLIN, Clock::now() + timeout)) {
    give_up("did not answer");
  }
}

void ControlChannel::save_state(const Sink& sink) {
  receive_stream(Request::kSaveState, vmm::kMaxMachineStateSize, sink);
}

void ControlChannel::save_memory(uint64_t memory_size, const Sink& sink) {
  // The index takes well under a hundredth of the pages that it describes.
  receive_stream(Request::kSaveMemory, memory_size + memory_size / 100, sink);
}

}  // namespace hutch
