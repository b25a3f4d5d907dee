#pragma once

#include <atomic>
#include <cstdint>
#include <deque>
#include <functional>
#include <memory>
#include <optional>

#include "base/event_loop.h"
#include "devices/rate_limiter.h"

namespace hutch::network {

// Counts the bytes in one direction of a sandbox's traffic, and enforces its bandwidth limit.
class Meter {
 public:
  // A callback that waits in the queue. Dropping the pointer cancels the wait.
  using Waiter = std::shared_ptr<std::function<void()>>;

  Meter(EventLoop& loop, std::atomic<uint64_t>& total);

  // Zero means no limit.
  void set_limit(uint64_t bytes_per_second);

  // How many bytes may go now.
  size_t allowance();
  void spend(size_t bytes);

  // Calls `resume` once bytes may go again. Waiters are served in order of arrival.
  [[nodiscard]] Waiter wait(std::function<void()> resume);

 private:
  void serve_queue();

  EventLoop& loop_;
  std::atomic<uint64_t>& total_;
  size_t portion_ = 0;
  std::optional<devices::RateLimiter> limiter_;
  std::deque<Waiter::weak_type> queue_;
};

}  // namespace hutch::network
