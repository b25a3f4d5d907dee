#pragma once

#include <sys/types.h>

#include <string_view>

#include "hutch/sandbox_types.h"

namespace hutch {

// What /proc says of a monitor. All zeros once it has ended.
SandboxFootprint footprint_of(pid_t pid);

// How long the process has lived, regardless of steps of the date. Zero once it has ended.
std::chrono::nanoseconds age_of(pid_t pid);

// The number after `name` in a file such as /proc/PID/status, or 0.
uint64_t status_field(std::string_view status, std::string_view name);

}  // namespace hutch
