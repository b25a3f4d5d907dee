#pragma once

#include <cstdint>

namespace hutch::devices {

// Zero means no limit.
struct RateLimit {
  uint64_t bytes_per_second = 0;
  uint64_t operations_per_second = 0;

  static void fields(auto& self, auto& codec) {
    codec(self.bytes_per_second, self.operations_per_second);
  }
};

}  // namespace hutch::devices
