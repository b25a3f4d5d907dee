#pragma once

#include <vector>

#include "service/host/checks.h"

// Warnings about a host on which sandboxes run, but are exposed, slow or limited in number. Each
// list is empty if all is well.

namespace hutch::host {

std::vector<Check> warn_about_kernel();
std::vector<Check> warn_about_home(const Path& home);

// A file of /proc or /sys without its last newline. Empty if this kernel lacks it.
std::string read_kernel_file(const Path& path);

// The folder itself or, until it is made, the nearest one above it.
Path nearest_existing(Path folder);

}  // namespace hutch::host
