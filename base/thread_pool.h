#pragma once

#include <condition_variable>
#include <functional>
#include <list>
#include <mutex>
#include <thread>

namespace hutch {

// Gives each job a thread at once, and keeps threads for a few seconds to use them again. It is for
// the caller to bound the jobs. Safe from many threads.
class ThreadPool {
 public:
  ThreadPool() = default;
  ThreadPool(const ThreadPool&) = delete;
  ThreadPool& operator=(const ThreadPool&) = delete;
  // Waits for the jobs.
  ~ThreadPool();

  // `job` must not throw. Throws kBusy if the host has no more threads.
  void run(std::function<void()> job);

 private:
  struct Worker {
    std::function<void()> job;
    std::condition_variable has_job;
    std::jthread thread;
  };
  using Workers = std::list<Worker>;

  void work(Workers::iterator self);

  // Guards all below, and each Worker. It is not held while a job runs or is destroyed.
  std::mutex mutex_;
  std::condition_variable worker_ended_;
  Workers busy_;
  // The last to finish comes last and is used first, so that those that are not needed end.
  Workers idle_;
  // A thread cannot join itself, so the next one to end does.
  Workers ended_;
  bool is_closing_ = false;
};

}  // namespace hutch
