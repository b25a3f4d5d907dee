#pragma once

#include <atomic>
#include <thread>

#include "base/host_clock.h"

namespace hutch {

// A host's clocks that move only when the test moves them.
class FakeClock final : public HostClock {
 public:
  Deadline now() const override { return Deadline(std::chrono::hours(1000)) + elapsed_.load(); }
  Time date() const override { return first_date_.load() + elapsed_.load(); }

  // Returns almost at once, so that a loop that polls sees each change that the test makes.
  bool sleep_for(Clock::duration /*duration*/, const std::stop_token& stop) const override {
    ++sleeps_;
    sleeps_.notify_all();
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
    return !stop.stop_requested();
  }

  // These two are for one thread at a time.
  void advance(Clock::duration time) { elapsed_ = elapsed_.load() + time; }
  void step_date(Clock::duration step) { first_date_ = first_date_.load() + step; }

  // Returns once the one thread that polls has made a whole further try, and gone back to sleep.
  void wait_for_poll() const {
    for (int count = 0; count < 2; ++count) {
      sleeps_.wait(sleeps_.load());
    }
  }

 private:
  std::atomic<Clock::duration> elapsed_{};
  std::atomic<Time> first_date_{Time(std::chrono::days(20'000))};
  mutable std::atomic<int> sleeps_ = 0;
};

}  // namespace hutch
