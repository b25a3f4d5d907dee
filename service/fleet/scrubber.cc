#include "service/fleet/scrubber.h"

#include <condition_variable>

#include "base/fail.h"
#include "service/fleet/parts.h"

namespace hutch {
namespace {

constexpr auto kFirstDelay = std::chrono::minutes(1);
constexpr auto kInterval = std::chrono::hours(24);
constexpr uint64_t kBytesPerSecond = 4 * kMiB;

}  // namespace

Scrubber::Scrubber(FleetParts& parts) : parts_(parts) {
  // Any number of `hutch vm` share a home, and each would read all of it.
  if (parts.kind == FleetKind::kService) {
    thread_ = std::jthread([this](const std::stop_token& stop) { run(stop); });
  }
}

void Scrubber::run(const std::stop_token& stop) const {
  std::mutex mutex;
  std::condition_variable_any timer;
  std::unique_lock lock(mutex);
  Deadline next = Clock::now() + kFirstDelay;
  while (!timer.wait_until(lock, stop, next, [&] { return stop.stop_requested(); })) {
    next = Clock::now() + kInterval;
    try {
      const size_t damaged = parts_.home->scrub(kBytesPerSecond, stop);
      parts_.log(LogLevel::kInfo, "scrubbed", {{"damaged_files", std::to_string(damaged)}});
    } catch (const std::exception& error) {
      if (!stop.stop_requested()) {
        parts_.log(LogLevel::kError, "chore_failed",
                   {{"chore", "scrub"}, {"reason", error.what()}});
      }
    }
  }
}

}  // namespace hutch
