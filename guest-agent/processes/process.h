#pragma once

#include <memory>
#include <optional>
#include <set>
#include <vector>

#include "base/event_loop.h"
#include "base/io.h"
#include "guest-agent/call.h"
#include "guest-agent/processes/capture.h"
#include "guest-agent/processes/cgroups.h"
#include "guest-agent/processes/child.h"
#include "guest-agent/processes/input_writer.h"

namespace hutch::agent {

// One command, from its start until it is forgotten. It belongs to no call: calls only watch it.
class Process {
 public:
  // Wakes a call whenever the process changes.
  class Watcher {
   public:
    Watcher(std::shared_ptr<Process> process, Call& call);
    Watcher(const Watcher&) = delete;
    Watcher& operator=(const Watcher&) = delete;
    ~Watcher();

    Process* operator->() const { return process_.get(); }
    Call& call() const { return call_; }

    // No output at or after `offsets` is dropped: the process is blocked instead.
    void hold_output_from(OutputOffsets offsets);

    // No other watcher so far holds output any more. Call it before hold_output_from().
    void take_over();

   private:
    friend Process;

    void release_hold();

    std::shared_ptr<Process> process_;
    Call& call_;
    std::optional<OutputOffsets> held_from_;
    bool is_replaced_ = false;
  };

  Process(EventLoop& loop, Cgroups& cgroups, const Command& command, size_t fingerprint,
          Launch launch, StandardStreams streams);
  ~Process();

  const std::string& id() const { return info_.id; }
  // A hash of the request that started it.
  size_t fingerprint() const { return fingerprint_; }
  ProcessInfo info() const;
  const std::string& note() const { return note_; }
  const OutputBuffer& output(OutputStream stream) const;
  size_t memory_size() const;
  InputWriter& input() { return input_; }

  // Set once the first process has exited and its output is complete.
  const std::optional<ExitStatus>& exit() const { return info_.exit; }

  // Whether some call has been told the exit. A job's may be asked for again.
  bool is_collected() const { return is_collected_ && !log_; }
  void mark_collected() { is_collected_ = true; }

  // Whether the process finished in the sandbox that this one was copied from.
  bool is_inherited() const { return is_inherited_; }
  void mark_inherited() { is_inherited_ = true; }

  void make_job();
  bool is_running_job() const { return log_ && (!exit() || has_processes()); }
  bool is_working_job() const;

  void signal(int number);
  void kill();
  bool is_dying() const { return is_dying_; }
  bool is_reaped() const { return !child_; }
  void resize(TerminalSize size);

  // The agent has reaped `pid`, which may be any process of the machine.
  void on_reaped(pid_t pid, int wait_status);

  // After a round of on_reaped(): notices when the last process of a killed command has gone.
  void check_dying();

  // Call once, after the exit. Releases the timer, the terminal and, if it is empty, the cgroup.
  void tidy();

 private:
  bool has_processes() const { return child_ || (cgroup_ && cgroup_->is_populated()); }
  void on_timeout();
  void stop_waiting_for_output();
  void on_change();
  void update_holds();

  Cgroups& cgroups_;
  size_t fingerprint_;
  ProcessInfo info_;
  std::vector<Watcher*> watchers_;
  // The offsets that watchers hold. Sorted, so that thousands of them need no search for the least.
  std::multiset<uint64_t> out_holds_;
  std::multiset<uint64_t> err_holds_;
  Fd terminal_;
  InputWriter input_;
  Capture out_;
  Capture err_;
  std::optional<Timer> timeout_;
  std::unique_ptr<Cgroup> cgroup_;
  Clock::time_point started_at_;

  // Null once the process has been reaped.
  std::unique_ptr<Child> child_;

  uid_t owner_;
  AsJob as_job_;
  bool waits_for_output_;
  std::string note_;
  // Only a job has these.
  std::shared_ptr<JobLog> log_;
  Clock::time_point job_since_;

  ExitStatus status_;
  bool was_killed_ = false;
  bool is_dying_ = false;
  bool is_collected_ = false;
  bool is_inherited_ = false;
};

}  // namespace hutch::agent
