#pragma once

#include <thread>

#include "base/io.h"

namespace hutch {

// Whether `condition` comes to hold. The limit only ends a test that has failed.
[[nodiscard]] bool eventually(const auto& condition) {
  const Deadline deadline = Clock::now() + std::chrono::minutes(1);
  while (!condition()) {
    if (Clock::now() > deadline) {
      return false;
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
  }
  return true;
}

}  // namespace hutch
