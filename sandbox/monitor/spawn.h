#pragma once

#include <sys/types.h>

#include <array>
#include <mutex>
#include <string>
#include <vector>

#include "base/event_fd.h"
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

// Starts programs. posix_spawn() knows neither namespaces nor cgroups, and it copies the whole
// descriptor table, which in a service has an entry for each sandbox and connection. Safe from many
// threads.
class Spawner {
 public:
  // Reserves a few descriptors. A child copies the table only up to those, so make this early.
  Spawner();

  // The child has `fds`, of which there may be five, as its descriptors 0, 1, 2 and so on. It has
  // no environment, a session of its own, and every signal blocked.
  ChildProcess spawn(const std::vector<std::string>& argv, const std::vector<int>& fds,
                     const Placement& placement = {});

 private:
  // Makes the first slots refer to `fds`, and the others to the placeholder.
  void fill_slots(const std::vector<int>& fds) const;

  EventFd placeholder_;
  std::mutex mutex_;
  std::array<Fd, 5> slots_;
};

}  // namespace hutch
