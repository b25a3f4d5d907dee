#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

#include "base/fd.h"

namespace hutch {

struct ChildProcess {
  pid_t pid = 0;
  Fd pidfd;
};

// Whether this process is root with every user id at its disposal.
bool is_real_root();

// Starts a program as the first process of a new PID namespace and, unless is_real_root(), as root
// of a new user namespace. It gets `fds` as its descriptors 0, 1, 2 and so on, no environment, a
// session of its own, and every signal blocked. posix_spawn() cannot make namespaces.
ChildProcess spawn_in_namespaces(const std::vector<std::string>& argv, const std::vector<int>& fds);

}  // namespace hutch
