#include "sandbox/guest/stats.h"

#include <algorithm>

#include "base/host_clock.h"
#include "sandbox/guest/call.h"

namespace hutch {

GuestStats measure_guest(const std::shared_ptr<AgentConnections>& connections,
                         const std::stop_token& stop) {
  require_agent(5, connections, "statistics", stop);
  const auto ask = [&] {
    return AgentCall(connections, stop).ask<agent::Stats>(agent::AskStats{});
  };
  const agent::Stats before = ask();
  HostClock::real().sleep_for(kCpuSampleTime, stop);
  const agent::Stats now = ask();
  if (std::max({now.memory_used, now.memory_cached, now.memory_total, now.disk_used,
                now.disk_total}) > INT64_MAX) {
    fail_garbage("a statistic is out of range");
  }
  const auto busy = static_cast<double>(now.busy_ticks - before.busy_ticks);
  const auto idle = static_cast<double>(now.idle_ticks - before.idle_ticks);
  return {.cpu_percent = 100 * busy / std::max(busy + idle, 1.0),
          .memory_used = now.memory_used,
          .memory_cached = now.memory_cached,
          .memory_total = now.memory_total,
          .disk_used = now.disk_used,
          .disk_total = now.disk_total};
}

}  // namespace hutch
