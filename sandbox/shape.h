#pragma once

#include "base/size.h"
#include "hutch/shape.h"

namespace hutch {

// Rounds the sizes up to whole mebibytes. Throws, naming the limit, if the shape is past one.
Shape checked_shape(Shape shape);

// The same for the size of a disk or a volume.
uint64_t checked_disk_size(uint64_t size);

}  // namespace hutch
