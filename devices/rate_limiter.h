#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <optional>

#include "base/event_loop.h"
#include "devices/rate_limit.h"

namespace hutch::devices {

// A token bucket that holds one second's worth, kept as the time at which it will be full again.
// It can go into debt, so a request larger than the bucket passes, and is paid for afterwards.
class TokenBucket {
 public:
  using Clock = std::chrono::steady_clock;

  explicit TokenBucket(uint64_t per_second) : per_second_(per_second) {}

  void spend(uint64_t tokens, Clock::time_point now);

  // How long until the debt is paid. Zero if there is none.
  Clock::duration wait(Clock::time_point now) const;

 private:
  uint64_t per_second_;
  Clock::time_point full_at_;
};

// Holds a device to a RateLimit. Without a limit it reads no clock and has no descriptor.
class RateLimiter {
 public:
  RateLimiter(EventLoop& loop, RateLimit limit, std::function<void()> on_allowed);

  // Whether an operation may start now. If not, `on_allowed` is called once it may.
  bool allows();

  // Counts one operation.
  void spend(uint64_t bytes);

 private:
  TokenBucket bytes_;
  TokenBucket operations_;
  std::optional<Timer> timer_;
};

}  // namespace hutch::devices
