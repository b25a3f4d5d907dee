#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/file.h"

namespace hutch {

// A cgroup that limits the memory of all monitors together.
struct CgroupHeadroom {
  Path path;
  uint64_t limit = 0;
  uint64_t available = 0;
};

// What the host has left.
struct Headroom {
  // The kernel's MemAvailable.
  uint64_t memory = 0;
  uint64_t disk = 0;
  uint64_t total_memory = 0;
  std::vector<CgroupHeadroom> cgroups;
};

// The cgroups whose memory limits apply to monitors: `parent` and its ancestors. An empty `parent`
// stands for this process's cgroup.
std::vector<Path> cgroups_above_monitors(const Path& parent);

// The disk is the file system of `folder`.
Headroom measure_headroom(const Path& folder, const std::vector<Path>& cgroups);

}  // namespace hutch
