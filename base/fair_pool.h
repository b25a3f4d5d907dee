#pragma once

#include <functional>
#include <mutex>
#include <string>

#include "base/fair_queue.h"
#include "base/thread_pool.h"

namespace hutch {

// Runs jobs on a bounded number of threads, in the order of a FairQueue. An idle pool has no
// thread. Safe from many threads.
class FairPool {
 public:
  explicit FairPool(size_t threads) : queue_(threads) {}
  // Drops the jobs that have not begun, and waits for the others.
  ~FairPool();

  // `job` must not throw. If the host has no more threads, it waits for the next run().
  void run(const std::string& holder, std::function<void()> job);

 private:
  void start_thread();
  void work();

  // Guards `queue_` and `is_starting_`. It is not held while a job runs.
  std::mutex mutex_;
  FairQueue<std::function<void()>> queue_;
  // Whether a thread is on its way to the queue.
  bool is_starting_ = false;
  ThreadPool threads_;
};

}  // namespace hutch
