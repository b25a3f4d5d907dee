#pragma once

#include <sys/types.h>

#include <string_view>

#include "hutch/sandbox_types.h"

namespace hutch {

// What /proc says of a monitor. All zeros once it has ended.
SandboxFootprint footprint_of(pid_t pid);

// For how long the process has lived, whatever the date has done. Zero once it has ended.
std::chrono::nanoseconds age_of(pid_t pid);

// The number after `name` in a file such as /proc/PID/status, or 0.
uint64_t status_field(std::string_view status, std::string_view name);

}  // namespace hutch
