#pragma once

#include <chrono>

namespace hutch {

// A date. It is only for showing, since the host's date may be wrong or step at any moment.
using Time = std::chrono::system_clock::time_point;

class ServiceClock;
// A reading of the clock that leases, retention and storage charges go by.
using ServiceTime = std::chrono::time_point<ServiceClock, std::chrono::milliseconds>;

// One moment on both clocks.
struct Instant {
  Time date;
  ServiceTime service;
};

}  // namespace hutch
