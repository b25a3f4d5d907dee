#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

#include "hutch/fd.h"

namespace hutch {

struct ChildProcess {
  pid_t pid = 0;
  Fd pidfd;
};

// Whether this process is root with every user id at its disposal, and the capabilities to make
// namespaces and to take those ids. Root in a container is not, and counts as an ordinary user.
bool is_real_root();

struct Placement {
  // Starts the child as the first process of a new PID namespace and, unless is_real_root(), as
  // root of a new user namespace.
  bool namespaces = true;
  // The folder of a cgroup to start the child in. Moving the child there afterwards could stall for
  // an RCU grace period.
  int cgroup = -1;
};

// Starts a program with `fds` as its descriptors 0, 1, 2 and so on, no environment, a session of
// its own, and every signal blocked. posix_spawn() knows neither namespaces nor cgroups.
ChildProcess spawn(const std::vector<std::string>& argv, const std::vector<int>& fds,
                   const Placement& placement = {});

}  // namespace hutch
