#include "network/flows/meter.h"

#include <algorithm>

#include "base/size.h"

namespace hutch::network {
namespace {

constexpr uint64_t kMaxPortion = 256 * kKiB;
// Small enough that connections take turns many times a second.
constexpr uint64_t kPortionsPerSecond = 32;
constexpr uint64_t kMinPortion = 512;

}  // namespace

Meter::Meter(EventLoop& loop, std::atomic<uint64_t>& total) : loop_(loop), total_(total) {
  set_limit(0);
}

void Meter::set_limit(uint64_t bytes_per_second) {
  limiter_.emplace(loop_, devices::RateLimit{bytes_per_second}, [this] { serve_queue(); });
  portion_ = bytes_per_second == 0
                 ? kMaxPortion
                 : std::clamp(bytes_per_second / kPortionsPerSecond, kMinPortion, kMaxPortion);
  serve_queue();
}

size_t Meter::allowance() {
  return limiter_->allows() ? portion_ : 0;
}

void Meter::spend(size_t bytes) {
  limiter_->spend(bytes);
  total_.fetch_add(bytes, std::memory_order_relaxed);
}

Meter::Waiter Meter::wait(std::function<void()> resume) {
  std::erase_if(queue_, [](const Waiter::weak_type& waiter) { return waiter.expired(); });
  Waiter waiter = std::make_shared<Waiter::element_type>(std::move(resume));
  queue_.push_back(waiter);
  return waiter;
}

void Meter::serve_queue() {
  while (!queue_.empty() && limiter_->allows()) {
    const Waiter waiter = queue_.front().lock();
    queue_.pop_front();
    if (waiter) {
      (*waiter)();
    }
  }
}

}  // namespace hutch::network
