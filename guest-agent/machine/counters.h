#pragma once

#include <cstdint>
#include <string_view>

namespace hutch::agent {

// Looks `key` up in the kernel's "KEY VALUE" lines, as in /proc/vmstat and a cgroup's files.
// Returns 0 for a missing key.
uint64_t find_counter(std::string_view lines, std::string_view key);

}  // namespace hutch::agent
