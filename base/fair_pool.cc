#include "base/fair_pool.h"

#include <utility>

#include "hutch/error.h"

namespace hutch {

FairPool::~FairPool() {
  const std::lock_guard lock(mutex_);
  queue_.clear();
}

void FairPool::run(const std::string& holder, std::function<void()> job) {
  const std::lock_guard lock(mutex_);
  queue_.push(holder, std::move(job));
  start_thread();
}

// One thread starts at a time, and starts the next as it takes a job. So a burst of quick jobs is
// done by a few threads.
void FairPool::start_thread() try {
  if (!is_starting_ && !queue_.empty()) {
    threads_.run([this] { work(); });
    is_starting_ = true;
  }
} catch (const Error&) {
  return;  // A thread that ends a job takes the next.
}

void FairPool::work() {
  std::unique_lock lock(mutex_);
  is_starting_ = false;
  while (auto next = queue_.pop()) {
    start_thread();
    lock.unlock();
    std::exchange(next->item, nullptr)();
    lock.lock();
  }
}

}  // namespace hutch
