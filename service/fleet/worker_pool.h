#pragma once

#include <chrono>
#include <condition_variable>
#include <exception>
#include <functional>
#include <map>
#include <mutex>
#include <set>
#include <string>

#include "base/fair_pool.h"
#include "base/host_clock.h"
#include "service/fleet/tenant.h"

namespace hutch {

// Runs named jobs on a bounded number of threads, of which each tenant has a fair share. The
// destructor drops the jobs that have not begun, and waits for the others. Safe from many threads.
class WorkerPool {
 public:
  // Called on the job's thread with what the job threw.
  using FailureHandler = std::function<void(const std::string& name, const std::exception&)>;

  WorkerPool(size_t threads, std::chrono::milliseconds retry_delay, FailureHandler on_failure,
             const HostClock& clock);

  // Never waits. Does nothing if a job of this name is waiting or running, or failed less than
  // `retry_delay` ago.
  void assign(const Tenant& tenant, std::string name, std::function<void()> work);

  // Returns once every job has ended, or none has ended for `stall_time`.
  void finish(Clock::duration stall_time = std::chrono::years(1));

 private:
  void attempt(const std::string& name, std::function<void()> work);

  const std::chrono::milliseconds retry_delay_;
  const FailureHandler on_failure_;
  const HostClock& clock_;

  // Guards the two sets of names. It is not held while a job runs.
  std::mutex mutex_;
  std::condition_variable job_ended_;
  std::set<std::string> assigned_;
  std::map<std::string, Deadline> retry_at_;

  FairPool pool_;
};

}  // namespace hutch
