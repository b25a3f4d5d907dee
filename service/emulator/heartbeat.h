#pragma once

#include <chrono>
#include <functional>
#include <string_view>
#include <thread>

#include "hutch/fd.h"

// On a busy machine, Linux under QEMU now and then loses a CPU's timer. Whatever waits for that CPU
// then hangs, while the rest of the host goes on.

namespace hutch::emulator {

inline constexpr std::string_view kHeartbeatDestination = "heartbeat";

// Hangs on a CPU that has lost its timer. It leaves the calling thread bound to the last CPU.
void sleep_on_each_cpu();

// The emulated host's side. It sends a byte every few seconds, for as long as each CPU's timer
// fires and RCU makes progress.
void serve_heartbeat(Fd connection);

// The real machine's side. It calls `on_stall`, once and on a thread of its own, after `timeout`
// with no byte. Time for which this process itself stood still, as in a suspend, does not count,
// and nor does time for which `is_suspended` is true.
class StallWatch {
 public:
  StallWatch(
      Fd heartbeat, std::chrono::milliseconds timeout, std::function<void()> on_stall,
      std::function<bool()> is_suspended = [] { return false; });

 private:
  Fd heartbeat_;
  std::jthread thread_;
};

}  // namespace hutch::emulator
