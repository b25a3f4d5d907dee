#pragma once

#include <chrono>
#include <condition_variable>
#include <deque>
#include <exception>
#include <functional>
#include <future>
#include <list>
#include <map>
#include <mutex>
#include <set>
#include <string>

#include "base/host_clock.h"

namespace hutch {

// Runs jobs on as few threads as keep them moving: one thread while the jobs are quick, and another
// whenever all threads have stalled. So a slow job holds up no other, and an idle pool has no
// thread. Only one thread at a time may call its methods.
class WorkerPool {
 public:
  // Called on the job's thread with what the job threw.
  using FailureHandler = std::function<void(const std::string& name, const std::exception&)>;

  WorkerPool(std::chrono::milliseconds retry_delay, FailureHandler on_failure,
             const HostClock& clock);
  ~WorkerPool() { finish(); }

  // Does nothing if a job of this name is waiting or running, or failed less than `retry_delay`
  // ago.
  void assign(std::string name, std::function<void()> work);
  // Returns once every job has begun.
  void start();
  // Returns once every job has ended.
  void finish();

 private:
  struct Job {
    std::string name;
    std::function<void()> work;
  };

  void work_until_none_left();
  bool attempt(Job& job) const;

  std::chrono::milliseconds retry_delay_;
  FailureHandler on_failure_;
  const HostClock& clock_;

  // Guards the queue and the two sets of names. It is not held while a job runs.
  std::mutex mutex_;
  std::condition_variable all_begun_;
  std::deque<Job> waiting_;
  std::set<std::string> assigned_;
  std::map<std::string, Deadline> retry_at_;

  // Only the thread that calls start() and finish() uses this.
  std::list<std::future<void>> workers_;
};

}  // namespace hutch
