#pragma once

#include "base/io.h"

namespace hutch::host {

// Takes flock(2)'s exclusive lock, which lasts until every copy of the descriptor is closed.
// Returns false if someone else still holds it at the deadline.
bool lock_file(int fd, Deadline deadline);

}  // namespace hutch::host
