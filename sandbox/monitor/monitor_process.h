#pragma once

#include <chrono>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include "sandbox/monitor/background.h"
#include "sandbox/monitor/quota.h"
#include "sandbox/monitor/run_folder.h"
#include "sandbox/monitor/spawn.h"
#include "sandbox/settings.h"

namespace hutch {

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

  RunUsage usage();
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
  bool killed_ = false;
};

// Why the folder's last monitor ended, in its own words, made safe to print. One that was killed
// has left none.
std::optional<std::string> read_end_reason(const RunFolder& folder);

}  // namespace hutch
