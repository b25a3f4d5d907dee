#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <stop_token>

#include "base/event_loop.h"
#include "guest-agent/call.h"

namespace hutch::agent {

// Threads for work that can block. A job never waits for another: there is a thread for each.
class Workers {
 public:
  explicit Workers(EventLoop& loop) : loop_(loop) {}

  // Waits for the jobs that are running.
  ~Workers();

  // `job` must not throw.
  void run(std::function<void()> job);

  struct Reply {
    Message message;
    bool is_last = true;
  };
  // A step may still be running when its call ends. `given_up` is then triggered.
  using Step = std::function<Reply(const Frame& request, const std::stop_token& given_up)>;

  // Answers `request`, and each later one of the call, by running `step` on a thread.
  std::unique_ptr<CallHandler> serve(Call& call, const Frame& request, Step step);

 private:
  class Handler;

  void work();

  EventLoop& loop_;
  // Guards the members below. It is not held while a job runs.
  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<std::function<void()>> jobs_;
  size_t threads_ = 0;
  size_t idle_ = 0;
  bool stopping_ = false;
};

}  // namespace hutch::agent
