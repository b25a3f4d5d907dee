#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <utility>

#include "base/file.h"
#include "hutch/shape.h"

namespace hutch {

// The cgroup that limits one monitor to its Shape, even after the guest has taken the monitor over.
// With an empty `parent` there is no cgroup. The destructor removes the cgroup, unless the monitor
// is still in it.
class CgroupLimits {
 public:
  // `disks_in_memory` is the total size of the sandbox's disks that are on a tmpfs. What the
  // monitor writes to those is charged to its cgroup, and cannot be reclaimed.
  static CgroupLimits make(const Path& parent, const std::string& name, const Shape& shape,
                           uint64_t disks_in_memory);
  // The cgroup that an earlier supervisor made for this process.
  static CgroupLimits of_process(const Path& parent, pid_t pid);

  CgroupLimits(CgroupLimits&& other) noexcept : folder_(std::exchange(other.folder_, {})) {}
  ~CgroupLimits();

  // The cgroup's folder, for Placement::cgroup. Empty if there is no cgroup.
  Fd open() const;

  // The text of memory.events. Nothing if there is no cgroup.
  std::optional<std::string> memory_events() const;

  // Raises or lowers the limit on memory.
  void change_memory(int64_t bytes) const;

 private:
  explicit CgroupLimits(Path folder) : folder_(std::move(folder)) {}

  Path folder_;
};

}  // namespace hutch
