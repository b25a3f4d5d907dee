#pragma once

#include <condition_variable>
#include <cstdint>
#include <mutex>

namespace hutch {

// A ticket lock: threads get it in the order in which they asked. With std::mutex, a wake that was
// requested during a pause could be overtaken by the next pause.
class FifoMutex {
 public:
  void lock() {
    std::unique_lock lock(mutex_);
    const uint64_t ticket = next_ticket_++;
    moved_.wait(lock, [&] { return serving_ == ticket; });
  }

  bool try_lock() {
    const std::lock_guard lock(mutex_);
    const bool free = serving_ == next_ticket_;
    next_ticket_ += free ? 1 : 0;
    return free;
  }

  void unlock() {
    const std::lock_guard lock(mutex_);
    ++serving_;
    moved_.notify_all();
  }

 private:
  std::mutex mutex_;
  std::condition_variable moved_;
  uint64_t next_ticket_ = 0;
  uint64_t serving_ = 0;
};

}  // namespace hutch
