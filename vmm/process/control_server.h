#pragma once

#include <functional>
#include <optional>
#include <string>

#include "base/codec.h"
#include "base/event_loop.h"
#include "vmm/machine.h"
#include "vmm/process/console_tail.h"
#include "vmm/process/protocol.h"

namespace hutch::vmm {

// The monitor's main thread: it does what the supervisor asks of the one machine.
class ControlServer {
 public:
  // The server ends when the other end of `lifeline` is closed. `lifeline` may be empty.
  // `apply_seccomp` is called once the machine is built, and before its guest runs.
  ControlServer(const HostFiles& host, Fd listener, Fd lifeline,
                std::function<void()> apply_seccomp);

  // Serves until the guest halts or the lifeline closes, or the supervisor hangs up with no machine
  // started. Returns that reason, followed by the console's last output.
  std::string run();

 private:
  void accept();
  void receive();
  void hang_up();
  std::string perform(Request request, Decoder& argument);
  void start(Decoder& argument);
  void show(Bytes output);
  void end(std::string reason);
  Machine& machine();

  const HostFiles& host_;
  Fd listener_;
  Fd lifeline_;
  std::function<void()> apply_seccomp_;
  Fd connection_;
  ConsoleTail console_;
  Fd console_copy_;
  std::optional<Machine> machine_;
  uint64_t generation_ = 0;
  std::optional<std::string> end_reason_;

  EventLoop loop_;
  EventLoop::Watch listener_watch_;
  EventLoop::Watch lifeline_watch_;
  EventLoop::Watch connection_watch_;
  EventLoop::Watch halt_watch_;
};

}  // namespace hutch::vmm
