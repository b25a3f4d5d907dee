#include <poll.h>

#include <array>

#include "base/child.h"
#include "base/codec.h"
#include "base/fail.h"
#include "base/io.h"
#include "service/emulator/command.h"
#include "service/emulator/frame.h"

namespace hutch::emulator {
namespace {

// One command, from its start frame to its exit frame.
class Session {
 public:
  explicit Session(Fd connection) : connection_(std::move(connection)) {}

  void run() {
    const Command command = receive_command();
    try {
      start(command);
    } catch (const Error& error) {
      send({kOutputFrame, STDERR_FILENO, fmt::format("hutch-emulator: {}\n", error.what())});
      send({kExitFrame, error.code() == ErrorCode::kFileNotFound ? 127U : 126U});
      return;
    }
    while (step()) {
    }
    send({kExitFrame, static_cast<uint32_t>(child_->wait())});
  }

 private:
  void receive() {
    if (!incoming_.fill(connection_.get())) {
      fail(ErrorCode::kDisconnected, "the command's client has gone");
    }
  }

  // The connection blocks, which is what holds back a command that writes too fast.
  void send(const Frame& frame) {
    Outbox outgoing;
    outgoing.append(frame);
    outgoing.flush(connection_.get());
  }

  Command receive_command() {
    std::optional<Frame> frame;
    while (!(frame = incoming_.next())) {
      receive();
    }
    if (frame->kind != kStartFrame) {
      fail(ErrorCode::kMalformedData, "a command's first frame is of kind {}", frame->kind);
    }
    return decode<Command>(to_bytes(frame->payload));
  }

  void start(const Command& command) {
    if (command.arguments.empty()) {
      fail(ErrorCode::kInvalidArgument, "the command is empty");
    }
    Pipe input = make_pipe();
    Pipe output = make_pipe();
    Pipe errors = make_pipe();
    std::error_code unknown;
    const bool has_directory = std::filesystem::is_directory(command.directory, unknown);
    child_.emplace(Launch{.arguments = command.arguments,
                          .fds = {input.reader.get(), output.writer.get(), errors.writer.get()},
                          .directory = has_directory ? command.directory : "/"});
    input_ = std::move(input.writer);
    output_ = std::move(output.reader);
    errors_ = std::move(errors.reader);
    set_nonblocking(input_.get());
  }

  // Returns false once the process has ended. Its background processes are not waited for.
  bool step() {
    pass_input();
    const bool blocked = !pending_input_.empty();
    const short wanted = blocked ? POLLRDHUP : POLLIN;
    std::array ready{pollfd{.fd = connection_.get(), .events = wanted},
                     pollfd{.fd = blocked ? input_.get() : -1, .events = POLLOUT},
                     pollfd{.fd = child_->pidfd(), .events = POLLIN},
                     pollfd{.fd = output_.get(), .events = POLLIN},
                     pollfd{.fd = errors_.get(), .events = POLLIN}};
    check(retry_interrupted([&] { return ::poll(ready.data(), ready.size(), -1); }), "wait");
    if (ready[0].revents != 0) {
      receive();
    }
    // poll() looks at the pidfd before the pipes, and one read empties a pipe. So once the process
    // is seen to have ended, all its output is passed on here.
    if (ready[3].revents != 0) {
      pass_output(output_, STDOUT_FILENO);
    }
    if (ready[4].revents != 0) {
      pass_output(errors_, STDERR_FILENO);
    }
    return ready[2].revents == 0;
  }

  void pass_input() {
    while (const std::optional<Frame> frame = incoming_.next()) {
      if (frame->kind == kSignalFrame) {
        child_->signal_group(static_cast<int>(frame->subject));
      } else {
        pending_input_.append(frame->payload);
        input_ended_ = frame->payload.empty();
      }
    }
    pending_input_.flush(input_.get());
    if (input_ended_ && pending_input_.empty()) {
      input_.reset();
    }
  }

  void pass_output(Fd& pipe, uint32_t stream) {
    chunk_.resize(check(::fcntl(pipe.get(), F_GETPIPE_SZ), "measure a pipe"));
    const size_t count = read_some(pipe.get(), to_mutable_bytes(chunk_));
    if (count == 0) {
      pipe.reset();
    } else {
      send({kOutputFrame, stream, {chunk_.data(), count}});
    }
  }

  Fd connection_;
  FrameReader incoming_;
  std::optional<Child> child_;
  Fd input_;
  Fd output_;
  Fd errors_;
  Outbox pending_input_;
  bool input_ended_ = false;
  std::string chunk_;
};

}  // namespace

void serve_command(Fd connection) {
  try {
    Session(std::move(connection)).run();
  } catch (const std::exception&) {
    // An exception that left this thread would end the relay, and with it the emulated host. The
    // client, if there still is one, sees the connection end.
    return;
  }
}

}  // namespace hutch::emulator
