#pragma once

#include <stop_token>

#include "base/io.h"
#include "service/fleet/times.h"

namespace hutch {

// The host's clocks. The fleet reads every time that decides something through this interface, so
// that a test can move time by hand. Safe from many threads.
class HostClock {
 public:
  static const HostClock& real();

  virtual ~HostClock() = default;

  // The monotonic clock.
  virtual Deadline now() const = 0;
  virtual Time date() const = 0;
  // Returns false, and early, if a stop is requested.
  virtual bool sleep_for(Clock::duration duration, const std::stop_token& stop) const = 0;
};

}  // namespace hutch
