#include "devices/rate_limiter.h"

#include <algorithm>
#include <utility>

namespace hutch::devices {

using namespace std::chrono_literals;

void TokenBucket::spend(uint64_t tokens, Clock::time_point now) {
  if (per_second_ != 0) {
    const auto cost = 1.0s * static_cast<double>(tokens) / static_cast<double>(per_second_);
    full_at_ = std::max(full_at_, now) + std::chrono::round<Clock::duration>(cost);
  }
}

TokenBucket::Clock::duration TokenBucket::wait(Clock::time_point now) const {
  return std::max<Clock::duration>(full_at_ - now - 1s, 0s);
}

RateLimiter::RateLimiter(EventLoop& loop, RateLimit limit, std::function<void()> on_allowed)
    : bytes_(limit.bytes_per_second), operations_(limit.operations_per_second) {
  if (limit.bytes_per_second != 0 || limit.operations_per_second != 0) {
    timer_.emplace(loop, std::move(on_allowed));
  }
}

bool RateLimiter::allows() {
  if (!timer_) {
    return true;
  }
  const auto now = TokenBucket::Clock::now();
  const auto wait = std::max(bytes_.wait(now), operations_.wait(now));
  if (wait == 0s) {
    return true;
  }
  // Waking for each small packet would cost more than the packets do.
  timer_->start(std::max<TokenBucket::Clock::duration>(wait, 2ms));
  return false;
}

void RateLimiter::spend(uint64_t bytes) {
  if (timer_) {
    const auto now = TokenBucket::Clock::now();
    bytes_.spend(bytes, now);
    operations_.spend(1, now);
  }
}

}  // namespace hutch::devices
