#pragma once

#include <functional>
#include <memory>
#include <string_view>
#include <vector>

#include "base/event_loop.h"
#include "guest-agent/processes/cgroups.h"
#include "guest-agent/processes/launch.h"
#include "guest-agent/processes/process.h"

namespace hutch::agent {

// The running processes and a bounded number of finished ones. As the table of PID 1, it also reaps
// the machine's orphans. It must be made before any thread, since it blocks SIGCHLD.
class ProcessTable {
 public:
  // `on_exit` is called when a command or an orphan has ended.
  ProcessTable(EventLoop& loop, const LaunchPlanner& planner, std::function<void()> on_exit);

  // The process that the request repeats, or nothing if its id is free. Throws kConflict if the id
  // is another command's.
  std::shared_ptr<Process> find_repeated(const Start& request) const;

  // For a request whose id is free.
  std::shared_ptr<Process> start(const Start& request);

  // Throws for an unknown id.
  std::shared_ptr<Process> get(std::string_view id) const;

  std::vector<ProcessInfo> list() const;
  // Whether a job should keep the sandbox from pausing.
  bool has_working_job() const;
  void forget_finished();
  // See Cgroups::renew().
  void renew_cgroups() { cgroups_.renew(); }

  // In a new copy of a sandbox: finished processes stay listed, until a command takes their id.
  void free_finished_ids();

  // Moves exited processes to the finished list, and forgets the oldest. Call it after replying, so
  // that no reply waits for it.
  void tidy();

 private:
  std::shared_ptr<Process> find(std::string_view id) const;
  void reap();
  void forget_excess();

  EventLoop& loop_;
  const LaunchPlanner& planner_;
  std::function<void()> on_exit_;
  Cgroups cgroups_{loop_};
  Fd child_signals_;
  EventLoop::Watch watch_;

  // `running_` is in order of start, and `finished_` in order of exit.
  std::vector<std::shared_ptr<Process>> running_;
  std::vector<std::shared_ptr<Process>> finished_;
};

}  // namespace hutch::agent
