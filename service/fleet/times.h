#pragma once

#include <chrono>

#include "base/host_clock.h"

namespace hutch {

class ServiceClock;
// A reading of the clock that leases, retention and storage charges go by.
using ServiceTime = std::chrono::time_point<ServiceClock, std::chrono::milliseconds>;

// One moment on both clocks.
struct Instant {
  Time date;
  ServiceTime service;
};

}  // namespace hutch
