#include "service/fleet/worker_pool.h"

#include <utility>

#include "base/futures.h"

namespace hutch {
namespace {

constexpr std::chrono::milliseconds kStall{20};

}  // namespace

WorkerPool::WorkerPool(std::chrono::milliseconds rest_after_failure, FailureHandler on_failure)
    : rest_after_failure_(rest_after_failure), on_failure_(std::move(on_failure)) {}

void WorkerPool::assign(std::string name, std::function<void()> work) {
  const std::scoped_lock lock(mutex_);
  const auto now = std::chrono::steady_clock::now();
  const auto resting = resting_until_.find(name);
  if (resting != resting_until_.end() && now < resting->second) {
    return;
  }
  if (assigned_.insert(name).second) {
    waiting_.push_back({std::move(name), std::move(work)});
  }
}

void WorkerPool::start() {
  workers_.remove_if(is_ready);
  std::unique_lock lock(mutex_);
  const auto now = std::chrono::steady_clock::now();
  std::erase_if(resting_until_, [&](const auto& resting) { return resting.second <= now; });

  size_t waiting_before = waiting_.size();
  while (!waiting_.empty()) {
    if (waiting_.size() == waiting_before) {
      workers_.push_back(std::async(std::launch::async, &WorkerPool::work_until_none_left, this));
    }
    waiting_before = waiting_.size();
    all_begun_.wait_for(lock, kStall, [&] { return waiting_.empty(); });
  }
}

void WorkerPool::finish() {
  start();
  // The destructor of a future from std::async waits for its thread.
  workers_.clear();
}

void WorkerPool::work_until_none_left() {
  std::unique_lock lock(mutex_);
  while (!waiting_.empty()) {
    Job job = std::move(waiting_.front());
    waiting_.pop_front();
    if (waiting_.empty()) {
      all_begun_.notify_one();
    }
    lock.unlock();
    const bool succeeded = attempt(job);
    lock.lock();
    assigned_.erase(job.name);
    if (!succeeded) {
      resting_until_[job.name] = std::chrono::steady_clock::now() + rest_after_failure_;
    }
  }
}

bool WorkerPool::attempt(Job& job) const {
  try {
    // What the job holds is let go of here, outside the lock.
    std::exchange(job.work, nullptr)();
    return true;
  } catch (const std::exception& error) {
    on_failure_(job.name, error);
    return false;
  }
}

}  // namespace hutch
