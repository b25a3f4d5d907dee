#pragma once

#include <stop_token>

#include "base/file.h"
#include "base/file_lock.h"
#include "base/io.h"

// A hold marks an operation on the store as under way, in any process, as a read-side critical
// section does in RCU. It is a read lock on a random byte of a folder, so nobody waits to take one.
namespace hutch {

[[nodiscard]] FileLock take_hold(const Path& folder);

// A grace period: waits until the holds that exist now have ended, whatever others begin. Returns
// false at the deadline.
[[nodiscard]] bool wait_for_holds(const Path& folder, Deadline deadline,
                                  const std::stop_token& stop);

}  // namespace hutch
