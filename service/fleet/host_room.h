#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/file.h"

namespace hutch {

// A cgroup that limits the memory of all monitors together.
struct CgroupRoom {
  Path path;
  uint64_t limit = 0;
  uint64_t available = 0;
};

// What the host has left.
struct HostRoom {
  // The kernel's MemAvailable.
  uint64_t memory = 0;
  uint64_t disk = 0;
  uint64_t total_memory = 0;
  std::vector<CgroupRoom> cgroups;
};

// The cgroups that could limit monitors: `parent`, or without one this process's, and those above.
std::vector<Path> cgroups_above_monitors(const Path& parent);

// The disk is the file system of `folder`.
HostRoom measure_host_room(const Path& folder, const std::vector<Path>& cgroups);

}  // namespace hutch
