#include <poll.h>
#include <sys/signalfd.h>

#include <array>
#include <csignal>

#include "base/codec.h"
#include "base/fail.h"
#include "base/io.h"
#include "base/size.h"
#include "service/emulator/command.h"
#include "service/emulator/frame.h"

namespace hutch::emulator {
namespace {

// Catches the first signal that asks the process to end. A second signal has its usual effect.
class SignalTrap {
 public:
  SignalTrap() {
    sigset_t signals;
    ::sigemptyset(&signals);
    for (const int signal : {SIGINT, SIGTERM, SIGHUP}) {
      ::sigaddset(&signals, signal);
    }
    fd_ = Fd(check(::signalfd(-1, &signals, SFD_CLOEXEC), "watch for signals"));
    ::pthread_sigmask(SIG_BLOCK, &signals, &previous_);
  }

  SignalTrap(const SignalTrap&) = delete;
  SignalTrap& operator=(const SignalTrap&) = delete;
  ~SignalTrap() { release(); }

  int fd() const { return fd_.get(); }

  uint32_t take() {
    signalfd_siginfo information{};
    read_exact(fd_.get(), mutable_bytes_of(information));
    release();
    return information.ssi_signo;
  }

 private:
  void release() {
    fd_.reset();
    ::pthread_sigmask(SIG_SETMASK, &previous_, nullptr);
  }

  Fd fd_;
  sigset_t previous_{};
};

// Returns false at the end of the input. An input that cannot be read is an empty one.
bool queue_input(int input, Outbox& outgoing) {
  std::array<char, 64 * kKiB> chunk;
  const auto count = static_cast<size_t>(std::max<ssize_t>(::read(input, &chunk, chunk.size()), 0));
  outgoing.append(Frame{.kind = kInputFrame, .payload = {chunk.data(), count}});
  return count > 0;
}

}  // namespace

int run_command(Fd connection, const Command& command, int input, const OutputHandler& on_output,
                EndSignals signals) {
  set_nonblocking(connection.get());
  std::optional<SignalTrap> trap;
  if (signals == EndSignals::kPassOn) {
    trap.emplace();
  }
  FrameReader incoming;
  Outbox outgoing;
  outgoing.append(Frame{.kind = kStartFrame, .payload = encode(command)});
  if (input < 0) {
    outgoing.append(Frame{.kind = kInputFrame});
  }

  while (true) {
    outgoing.flush(connection.get());
    const short wanted = outgoing.empty() ? POLLIN : POLLIN | POLLOUT;
    std::array ready{pollfd{.fd = connection.get(), .events = wanted},
                     pollfd{.fd = outgoing.empty() ? input : -1, .events = POLLIN},
                     pollfd{.fd = trap ? trap->fd() : -1, .events = POLLIN}};
    check(retry_interrupted([&] { return ::poll(ready.data(), ready.size(), -1); }), "wait");

    if (ready[1].revents != 0 && !queue_input(input, outgoing)) {
      input = -1;
    }
    if (ready[2].revents != 0) {
      outgoing.append(Frame{.kind = kSignalFrame, .subject = trap.value().take()});
    }
    if (!incoming.fill(connection.get())) {
      fail(ErrorCode::kDisconnected, "the emulated host stopped while {} was running",
           command.arguments.empty() ? "a command" : command.arguments.front());
    }
    while (const std::optional<Frame> frame = incoming.next()) {
      if (frame->kind == kExitFrame) {
        return static_cast<int>(frame->subject);
      }
      on_output(static_cast<int>(frame->subject), frame->payload);
    }
  }
}

}  // namespace hutch::emulator
