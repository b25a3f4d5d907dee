#include "service/fleet/scrubber.h"

#include "base/fail.h"
#include "service/fleet/parts.h"

namespace hutch {
namespace {

constexpr auto kFirstScrubDelay = std::chrono::minutes(1);
constexpr auto kScrubInterval = std::chrono::hours(24);
constexpr uint64_t kScrubBytesPerSecond = 4 * kMiB;

}  // namespace

Scrubber::Scrubber(FleetParts& parts) : parts_(parts) {
  // Only the service scrubs. Any number of `hutch vm` can share a home, and each would read all of
  // it.
  if (parts.kind == FleetKind::kService) {
    thread_ = std::jthread([this](const std::stop_token& stop) { run(stop); });
  }
}

void Scrubber::run(const std::stop_token& stop) const {
  const HostClock& clock = parts_.host_clock;
  Deadline next = clock.now() + kFirstScrubDelay;
  while (clock.sleep_for(next - clock.now(), stop)) {
    next = clock.now() + kScrubInterval;
    try {
      const size_t damaged = parts_.home->scrub(kScrubBytesPerSecond, stop);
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
