#include "guest-agent/trim/idle_timer.h"

#include <utility>

namespace hutch::agent {
namespace {

constexpr int kQuietPeriods = 2;

// As for the host's idle pause: a sleeping server's timers use less than a twentieth of a CPU.
constexpr int kBusyFraction = 20;

}  // namespace

IdleTimer::IdleTimer(EventLoop& loop, std::chrono::milliseconds period, CpuClock cpu_time,
                     Handler on_idle)
    : period_(period),
      cpu_time_(std::move(cpu_time)),
      on_idle_(std::move(on_idle)),
      timer_(loop, [this] { end_period(); }) {}

void IdleTimer::note_activity() {
  was_active_ = true;
  if (!std::exchange(is_running_, true)) {
    handler_stop_.request_stop();
    timer_.start(period_);
  }
}

void IdleTimer::cancel() {
  timer_.cancel();
  is_running_ = false;
}

void IdleTimer::end_period() {
  is_running_ = false;
  const std::chrono::microseconds cpu_time = cpu_time_();
  const bool was_busy =
      (cpu_time - std::exchange(cpu_time_before_, cpu_time)) * kBusyFraction > period_;
  quiet_periods_ = std::exchange(was_active_, false) || was_busy ? 0 : quiet_periods_ + 1;
  if (quiet_periods_ < kQuietPeriods) {
    is_running_ = true;
    timer_.start(period_);
    return;
  }
  handler_stop_ = std::stop_source();
  on_idle_(handler_stop_.get_token());
}

}  // namespace hutch::agent
