#pragma once

#include <chrono>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include "base/close_on_fork.h"
#include "base/io.h"
#include "hutch/sandbox_types.h"
#include "sandbox/monitor/cgroup_limits.h"
#include "sandbox/monitor/reaper.h"
#include "sandbox/monitor/spawn.h"
#include "sandbox/store/run_folder.h"

namespace hutch {

// How long a killed monitor is waited for. The kernel has all of a guest's memory to free.
inline constexpr auto kMonitorExitTimeout = std::chrono::minutes(1);

// A hutch-vmm process, as the host's kernel sees it. Safe from many threads.
class MonitorProcess {
 public:
  // `lifeline` is the write end of a pipe whose closing ends the monitor. It is empty for a
  // detached monitor, which outlives this object.
  MonitorProcess(ChildProcess process, CgroupLimits limits, CloseOnFork lifeline, RunFolder folder,
                 Reaper& reaper);
  MonitorProcess(const MonitorProcess&) = delete;
  MonitorProcess& operator=(const MonitorProcess&) = delete;
  ~MonitorProcess();

  const RunFolder& folder() const { return folder_; }

  // Waits until the deadline for the process to end, and returns whether it has.
  bool has_ended(Deadline deadline = {}) const;

  void signal(int number) const;
  // Does not wait, since the kernel is slow to tear a machine down. The Reaper reaps the
  // process.
  void kill();

  // Call it before kill(), after which the kernel may have forgotten why.
  std::string end_reason();
  // Whether one of the guest's disks is waiting for room on the host. The monitor shows that by
  // holding a lock on its log.
  bool is_stalled() const;

  // Throws kSandboxCrashed after kill().
  std::shared_ptr<CgroupLimits> limits();

  RunUsage usage();
  // Works out how long an adopted monitor has been running.
  void recall_duration();
  // Makes the run count from now.
  void restart_duration();
  SandboxFootprint footprint() const;

 private:
  void read_start_time();

  ChildProcess process_;
  std::shared_ptr<CgroupLimits> limits_;
  CloseOnFork lifeline_;
  RunFolder folder_;
  Reaper& reaper_;

  // Guards `limits_` and the members below. Only the Reaper's locks are taken under it.
  std::mutex mutex_;
  RunUsage usage_;
  // The run's start on the monotonic clock, which no step of the date moves.
  Clock::time_point began_ = Clock::now();
  bool killed_ = false;
};

// What a monitor wrote as it ended.
struct MonitorLog {
  // One short line, escaped.
  std::string reason;
  // The last of the guest's console, as it came.
  std::string console;
};

// A monitor is not trusted, so only the start of its log is read. Returns nothing if that is empty.
std::optional<MonitorLog> read_monitor_log(const RunFolder& folder);

// Why the folder's last monitor ended, from its log and made safe to print. A monitor that was
// killed has logged no reason.
std::optional<std::string> read_end_reason(const RunFolder& folder);

}  // namespace hutch
