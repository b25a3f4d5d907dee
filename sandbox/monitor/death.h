#pragma once

#include <cstdint>
#include <mutex>
#include <optional>
#include <string>

#include "sandbox/monitor/cgroup_limits.h"

namespace hutch {

// Counts the processes that the host's kernel kills for lack of memory, for monitors that have no
// cgroup to say so. Safe from many threads.
class OomKills {
 public:
  // Until this is called, take() finds nothing.
  void begin();
  // Whether there has been a kill that no earlier call has taken.
  bool take();

 private:
  std::mutex mutex_;
  std::optional<uint64_t> taken_;
};

// Why a monitor that has ended, and logged no reason, did so. It does not reap the process. Only a
// parent learns the signal, so less is known of a monitor that was adopted.
std::string describe_death(int pidfd, const CgroupLimits& limits, OomKills& oom_kills);

}  // namespace hutch
