#pragma once

#include <string_view>

#include "base/io.h"
#include "http/json.h"

// The machine and the build that `hutch bench` itself runs on.

namespace hutch::bench {

// The commit that this program was built from, with "-dirty" if the tree had changes. It is
// "unknown" for a build outside a git checkout.
const char* build_commit();

// Its cpuModel, cores, memory and kernel.
http::Json describe_this_machine();

// The model that a /proc/cpuinfo names first.
std::string_view cpu_model_in(std::string_view cpuinfo);

// Times a fixed amount of computing, page allocation and system calls, which Hutch has no part in.
// Two runs' times for it tell how the host's speed drifted between them.
Clock::duration time_reference_work();

}  // namespace hutch::bench
