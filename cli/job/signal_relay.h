#pragma once

#include <atomic>
#include <mutex>
#include <optional>
#include <stop_token>
#include <string>
#include <thread>

#include "cli/signals.h"
#include "hutch/processes.h"
#include "sandbox/monitor/background.h"

namespace hutch::cli {

// Takes a batch job's signals. While the command runs they are passed on to it. Before and after,
// those that end a program interrupt the job. Make it before any thread.
class SignalRelay {
 public:
  // If `is_preemptible`, SIGTERM always interrupts the job.
  explicit SignalRelay(bool is_preemptible);

  // Is stopped when the job is interrupted, and then interruption() is the signal.
  std::stop_token token() const { return interrupt_.get_token(); }
  int interruption() const { return interruption_; }
  void interrupt(int signal);

  // Passes signals on for as long as it lives.
  class Passing {
   public:
    Passing(SignalRelay& relay, const GuestProcesses& processes, std::string id);
    ~Passing();

   private:
    friend SignalRelay;
    void pass(int signal);

    SignalRelay& relay_;
    const GuestProcesses& processes_;
    const std::string id_;
    std::stop_source ended_;
    // A guest that does not answer must not delay the next signal.
    std::optional<Background> sender_;
  };

  // Whether the command was sent this signal.
  bool has_passed(int signal) const { return signal > 0 && (passed_ >> (signal - 1) & 1) != 0; }

 private:
  void take(int signal);

  const bool is_preemptible_;
  const Signals signals_;
  std::stop_source interrupt_;
  std::atomic<int> interruption_ = 0;
  std::atomic<uint64_t> passed_ = 0;
  int ctrl_c_count_ = 0;
  // Guards `passing_`. Only a Background's mutex is taken under it.
  std::mutex mutex_;
  Passing* passing_ = nullptr;
  std::jthread thread_;
};

}  // namespace hutch::cli
