#pragma once

#include <chrono>

namespace hutch {

// A date. It is for showing, and decides nothing: the host's may be wrong, or step at any moment.
using Time = std::chrono::system_clock::time_point;

class ServiceClock;
using ServiceTime = std::chrono::time_point<ServiceClock, std::chrono::milliseconds>;

// One moment on both clocks.
struct Instant {
  Time date;
  ServiceTime service;
};

}  // namespace hutch
