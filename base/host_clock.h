#pragma once

#include <chrono>
#include <stop_token>

#include "base/io.h"

namespace hutch {

// A date. It is only for showing, since the host's date may be wrong or step at any moment.
using Time = std::chrono::system_clock::time_point;

// The host's clocks. The fleet and the cluster's fencing read the time through this interface, so
// that a test can move it by hand. Safe from many threads.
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
