#pragma once

#include <condition_variable>
#include <functional>
#include <map>
#include <mutex>
#include <thread>

#include "base/io.h"

namespace hutch {

// One thread for work that no caller should wait for. The destructor runs the remaining tasks
// without their delays.
class Background {
 public:
  Background();

  // What `task` throws is dropped.
  void run_after(Clock::duration delay, std::function<void()> task);

 private:
  void work(const std::stop_token& stop);

  // Guards `tasks_`. It is not held while a task runs.
  std::mutex mutex_;
  std::condition_variable_any changed_;
  std::multimap<Deadline, std::function<void()>> tasks_;
  std::jthread thread_;
};

}  // namespace hutch
