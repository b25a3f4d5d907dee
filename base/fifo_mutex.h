#pragma once

#include <chrono>
#include <condition_variable>
#include <list>
#include <mutex>
#include <stop_token>

#include "base/cancel.h"

namespace hutch {

// Threads get this lock in the order in which they asked. With std::mutex, a wake that was
// requested during a pause could be overtaken by the next pause.
class FifoMutex {
 public:
  // Throws kCancelled once a stop is requested.
  void lock(const std::stop_token& stop = {}) {
    throw_if_cancelled(stop);
    std::unique_lock lock(mutex_);
    const auto place = queue_.emplace(queue_.end());
    if (!place->moved.wait(lock, stop, [&] { return queue_.begin() == place; })) {
      queue_.erase(place);
      throw_if_cancelled(stop);
    }
  }

  [[nodiscard]] std::unique_lock<FifoMutex> take(const std::stop_token& stop) {
    lock(stop);
    return {*this, std::adopt_lock};
  }

  bool try_lock_until(std::chrono::steady_clock::time_point deadline) {
    std::unique_lock lock(mutex_);
    const auto place = queue_.emplace(queue_.end());
    const bool is_first =
        place->moved.wait_until(lock, deadline, [&] { return queue_.begin() == place; });
    if (!is_first) {
      queue_.erase(place);
    }
    return is_first;
  }

  bool try_lock() {
    const std::lock_guard lock(mutex_);
    const bool is_free = queue_.empty();
    if (is_free) {
      queue_.emplace_back();
    }
    return is_free;
  }

  void unlock() {
    const std::lock_guard lock(mutex_);
    queue_.pop_front();
    if (!queue_.empty()) {
      queue_.front().moved.notify_one();
    }
  }

 private:
  // Each thread waits by itself. Waking them all at each unlock would take quadratic time, and a
  // thousand calls to one sandbox may queue here.
  struct Place {
    std::condition_variable_any moved;
  };

  std::mutex mutex_;
  // The holder comes first.
  std::list<Place> queue_;
};

}  // namespace hutch
