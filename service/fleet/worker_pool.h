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

namespace hutch {

// Runs jobs on as few threads as keep them moving: one while they are quick, and another whenever
// those that there are have stalled. So a slow job holds up no other, and an idle crew has no
// thread. One thread at a time gives it its orders.
class WorkerPool {
 public:
  // Called on the job's thread with what it threw.
  using FailureHandler = std::function<void(const std::string& name, const std::exception&)>;

  WorkerPool(std::chrono::milliseconds rest_after_failure, FailureHandler on_failure);
  ~WorkerPool() { finish(); }

  // Does nothing if a job of this name is waiting or running, or failed a short while ago.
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

  std::chrono::milliseconds rest_after_failure_;
  FailureHandler on_failure_;

  std::mutex mutex_;
  std::condition_variable all_begun_;
  std::deque<Job> waiting_;
  std::set<std::string> assigned_;
  std::map<std::string, std::chrono::steady_clock::time_point> resting_until_;
  std::list<std::future<void>> workers_;
};

}  // namespace hutch
