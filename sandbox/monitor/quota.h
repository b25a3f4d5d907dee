#pragma once

#include <sys/types.h>

#include <string>
#include <utility>

#include "base/file.h"
#include "hutch/shape.h"

namespace hutch {

// The cgroup that holds one monitor to its shape, even after its guest has taken it over. With an
// empty `parent` there is none. It is removed with this object, unless the monitor is still in it.
class Quota {
 public:
  // `disks_in_memory` is the size of those of its disks that are on a tmpfs. What the monitor
  // writes there is charged to it, and cannot be reclaimed.
  static Quota make(const Path& parent, const std::string& name, const Shape& shape,
                    uint64_t disks_in_memory);
  // The one that an earlier owner made.
  static Quota of_process(const Path& parent, pid_t pid);

  Quota(Quota&& other) noexcept : folder_(std::exchange(other.folder_, {})) {}
  ~Quota();

  // To start the monitor in. Empty if there is no cgroup.
  Fd open() const;

 private:
  explicit Quota(Path folder) : folder_(std::move(folder)) {}

  Path folder_;
};

}  // namespace hutch
