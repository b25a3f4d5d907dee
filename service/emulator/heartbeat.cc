#include "service/emulator/heartbeat.h"

#include <linux/membarrier.h>
#include <poll.h>
#include <sched.h>
#include <sys/syscall.h>

#include <array>

#include "base/fail.h"
#include "base/io.h"
#include "service/emulator/link.h"

namespace hutch::emulator {
namespace {

using namespace std::chrono_literals;

constexpr auto kPeriod = 5s;
// A timeout is counted out in this many waits, of which a suspend can lengthen only one.
constexpr int kWaits = 30;

// Returns false if the heartbeat ends, as it does with its host.
bool falls_silent(int heartbeat, std::chrono::milliseconds timeout,
                  const std::function<bool()>& is_suspended, const std::stop_token& stop) {
  try {
    for (int silent_waits = 0; silent_waits < kWaits; ++silent_waits) {
      if (wait_ready(heartbeat, POLLIN, Clock::now() + timeout / kWaits, stop)) {
        std::array<std::byte, 64> beats{};
        if (read_some(heartbeat, beats) == 0) {
          return false;
        }
        silent_waits = 0;
      } else if (is_suspended()) {
        silent_waits = 0;
      }
    }
    return true;
  } catch (const Error&) {
    return false;
  }
}

}  // namespace

void sleep_on_each_cpu() {
  for (long cpu = 0; cpu < ::sysconf(_SC_NPROCESSORS_ONLN); ++cpu) {
    cpu_set_t only;
    CPU_ZERO(&only);
    CPU_SET(cpu, &only);
    ::sched_setaffinity(0, sizeof only, &only);
    std::this_thread::sleep_for(1ms);
  }
}

void serve_heartbeat(Fd connection) {
  // Real-time priority, so that a host that is only busy is not taken for stalled.
  const sched_param first{.sched_priority = 1};
  ::sched_setscheduler(0, SCHED_FIFO, &first);
  do {
    sleep_on_each_cpu();
    // Waits for an RCU grace period: see membarrier() in Linux's kernel/sched/membarrier.c.
    ::syscall(SYS_membarrier, MEMBARRIER_CMD_GLOBAL, 0, 0);
  } while (::write(connection.get(), ".", 1) == 1 &&
           !wait_ready(connection.get(), 0, Clock::now() + kPeriod));
}

StallWatch::StallWatch(Fd heartbeat, std::chrono::milliseconds timeout,
                       std::function<void()> on_stall, std::function<bool()> is_suspended)
    : heartbeat_(std::move(heartbeat)),
      thread_(start_without_signals(
          [this, timeout, on_stall = std::move(on_stall),
           is_suspended = std::move(is_suspended)](const std::stop_token& stop) {
            if (falls_silent(heartbeat_.get(), timeout, is_suspended, stop)) {
              on_stall();
            }
          })) {}

}  // namespace hutch::emulator
