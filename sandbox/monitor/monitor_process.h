#pragma once

#include <chrono>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include "hutch/sandbox_types.h"
#include "sandbox/monitor/background.h"
#include "sandbox/monitor/quota.h"
#include "sandbox/monitor/spawn.h"
#include "sandbox/store/run_folder.h"

namespace hutch {

// How long a killed monitor is waited for. The kernel has all of a guest's memory to free.
inline constexpr auto kTimeToDie = std::chrono::minutes(1);

// A hutch-vmm process, as the host's kernel sees it. Safe from many threads.
class MonitorProcess {
 public:
  // A process with a `lifeline` ends with this object.
  MonitorProcess(ChildProcess process, Quota quota, Fd lifeline, RunFolder folder,
                 Background& background);
  MonitorProcess(const MonitorProcess&) = delete;
  MonitorProcess& operator=(const MonitorProcess&) = delete;
  ~MonitorProcess();

  const RunFolder& folder() const { return folder_; }

  // Whether it has ended by the deadline.
  bool has_ended(Deadline deadline = {}) const;

  void signal(int number) const;
  // Does not wait: taking a machine apart is slow.
  void kill();

  std::string end_reason() const;
  // Whether a disk of the guest's waits for the host to have room.
  bool is_stalled() const;

  RunUsage usage();
  // For one that an earlier owner started.
  void recall_duration();
  // Makes its run start now.
  void restart_duration();
  SandboxFootprint footprint() const;

 private:
  void read_start_time();

  ChildProcess process_;
  std::shared_ptr<Quota> quota_;
  Fd lifeline_;
  RunFolder folder_;
  Background& background_;

  std::mutex mutex_;
  RunUsage usage_;
  // No step of the date moves this.
  Clock::time_point began_ = Clock::now();
  bool killed_ = false;
};

// Why the folder's last monitor ended, in its own words, made safe to print. One that was killed
// has left none.
std::optional<std::string> read_end_reason(const RunFolder& folder);

}  // namespace hutch
