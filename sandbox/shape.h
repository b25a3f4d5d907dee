#pragma once

#include <cstdint>
#include <string>

#include "base/size.h"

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

// Rounds the sizes up to whole mebibytes. Throws, naming the limit, if the shape is past one.
Shape checked_shape(Shape shape);

// The same for the size of a disk or a volume.
uint64_t checked_disk_size(uint64_t size);

}  // namespace hutch
