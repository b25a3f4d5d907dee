#include "sandbox/monitor/death.h"

#include <sys/wait.h>

#include <csignal>
#include <cstring>

#include "base/format.h"
#include "sandbox/monitor/footprint.h"

namespace hutch {
namespace {

uint64_t count_oom_kills() {
  return status_field(read_file_if_present("/proc/vmstat").value_or(""), "oom_kill ");
}

}  // namespace

void OomKills::begin() {
  const uint64_t count = count_oom_kills();
  const std::lock_guard lock(mutex_);
  taken_ = count;
}

bool OomKills::take() {
  const uint64_t count = count_oom_kills();
  const std::lock_guard lock(mutex_);
  if (!taken_ || *taken_ >= count) {
    return false;
  }
  ++*taken_;
  return true;
}

std::string describe_death(int pidfd, const CgroupLimits& limits, OomKills& oom_kills) {
  siginfo_t end{};
  const bool is_known = ::waitid(P_PIDFD, pidfd, &end, WEXITED | WNOHANG | WNOWAIT) == 0;
  if (is_known && end.si_code == CLD_EXITED) {
    return fmt::format("its monitor exited with status {}", end.si_status);
  }
  if (is_known && end.si_status == SIGSYS) {
    return "its monitor was killed by seccomp, for a system call that it may not make";
  }
  if (is_known && end.si_status != SIGKILL) {
    return fmt::format("its monitor was killed by signal {} ({})", end.si_status,
                       ::strsignal(end.si_status));
  }
  // See memory.events in Documentation/admin-guide/cgroup-v2.rst.
  const std::optional<std::string> events = limits.memory_events();
  if (events && status_field(*events, "oom_kill ") > 0) {
    return status_field(*events, "oom ") > 0
               ? "its monitor was killed for using more memory than the sandbox's size allows"
               : "its monitor was killed, because the host ran out of memory";
  }
  return !events && oom_kills.take()
             ? "its monitor was killed, most likely because the host ran out of memory"
             : "its monitor was killed";
}

}  // namespace hutch
