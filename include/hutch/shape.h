#pragma once

#include <cstdint>
#include <string>

#include "hutch/units.h"

namespace hutch {

// The machine that a sandbox gets. Memory and disk are sparse: they cost what is used.
struct Shape {
  uint32_t cpus = 2;
  uint64_t memory = 4 * kGiB;
  uint64_t disk = 10 * kGiB;
  std::string image = "default";

  bool operator==(const Shape&) const = default;
};

inline constexpr uint32_t kMaxCpus = 16;
inline constexpr uint64_t kMinMemory = 128 * kMiB;
inline constexpr uint64_t kMaxMemory = 64 * kGiB;
inline constexpr uint64_t kMinDisk = 128 * kMiB;
inline constexpr uint64_t kMaxDisk = kTiB;

}  // namespace hutch
