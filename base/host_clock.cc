#include "base/host_clock.h"

#include <condition_variable>
#include <mutex>

namespace hutch {
namespace {

class RealClock final : public HostClock {
 public:
  Deadline now() const override { return Clock::now(); }
  Time date() const override { return std::chrono::system_clock::now(); }

  bool sleep_for(Clock::duration duration, const std::stop_token& stop) const override {
    std::mutex mutex;
    std::unique_lock lock(mutex);
    std::condition_variable_any never_notified;
    return !never_notified.wait_for(lock, stop, duration, [&] { return stop.stop_requested(); });
  }
};

}  // namespace

const HostClock& HostClock::real() {
  static const RealClock kClock;
  return kClock;
}

}  // namespace hutch
