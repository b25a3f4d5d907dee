#pragma once

#include <chrono>
#include <functional>
#include <stop_token>

#include "base/event_loop.h"

namespace hutch::agent {

// Calls a function once after each spell of activity, when the guest has been quiet for two whole
// periods. It then runs no timer until the next activity. Use it only on the loop.
class IdleTimer {
 public:
  using CpuClock = std::function<std::chrono::microseconds()>;
  // The token is triggered by the next activity.
  using Handler = std::function<void(std::stop_token)>;

  IdleTimer(EventLoop& loop, std::chrono::milliseconds period, CpuClock cpu_time, Handler on_idle);

  // Makes a system call only if the timer is not running.
  void note_activity();

  // Forgets the activity so far.
  void cancel();

 private:
  void end_period();

  std::chrono::milliseconds period_;
  CpuClock cpu_time_;
  Handler on_idle_;
  Timer timer_;
  bool is_running_ = false;
  bool was_active_ = false;
  int quiet_periods_ = 0;
  std::chrono::microseconds cpu_time_before_{};
  std::stop_source handler_stop_{std::nostopstate};
};

}  // namespace hutch::agent
