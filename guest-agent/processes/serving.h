#pragma once

#include <sys/types.h>

#include <vector>

namespace hutch::agent {

// Whether these processes only wait for connections: one listens on a TCP port, and none of the
// others is sleeping until its next step.
bool only_serve(const std::vector<pid_t>& processes);

}  // namespace hutch::agent
