#include "sandbox/shape.h"

#include "base/fail.h"
#include "sandbox/image_name.h"

namespace hutch {
namespace {

uint64_t checked_size(std::string_view what, uint64_t size, uint64_t least, uint64_t most) {
  if (size < least || size > most) {
    fail(ErrorCode::kInvalidArgument, "{} must be from {} to {}, not {}", what, format_size(least),
         format_size(most), format_size(size));
  }
  return round_up(size, kMiB);
}

}  // namespace

Shape checked_shape(Shape shape) {
  if (shape.cpus < 1 || shape.cpus > kMaxCpus) {
    fail(ErrorCode::kInvalidArgument, "cpus must be from 1 to {}, not {}", kMaxCpus, shape.cpus);
  }
  shape.memory = checked_size("memory", shape.memory, kMinMemory, kMaxMemory);
  shape.image = normal_image_name(shape.image);
  shape.disk = checked_disk_size(shape.disk);
  return shape;
}

uint64_t checked_disk_size(uint64_t size) {
  return checked_size("a disk's size", size, kMinDisk, kMaxDisk);
}

}  // namespace hutch
