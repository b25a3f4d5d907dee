#include "service/fleet/worker_pool.h"

#include <utility>

#include "base/futures.h"

namespace hutch {
namespace {

constexpr std::chrono::milliseconds kStallTime{20};

}  // namespace

WorkerPool::WorkerPool(std::chrono::milliseconds retry_delay, FailureHandler on_failure,
                       const HostClock& clock)
    : retry_delay_(retry_delay), on_failure_(std::move(on_failure)), clock_(clock) {}

void WorkerPool::assign(std::string name, std::function<void()> work) {
  const std::scoped_lock lock(mutex_);
  const Deadline now = clock_.now();
  const auto retry = retry_at_.find(name);
  if (retry != retry_at_.end() && now < retry->second) {
    return;
  }
  if (assigned_.insert(name).second) {
    waiting_.push_back({std::move(name), std::move(work)});
  }
}

void WorkerPool::start() {
  workers_.remove_if(is_ready);
  std::unique_lock lock(mutex_);
  const Deadline now = clock_.now();
  std::erase_if(retry_at_, [&](const auto& retry) { return retry.second <= now; });

  size_t waiting_before = waiting_.size();
  while (!waiting_.empty()) {
    if (waiting_.size() == waiting_before) {
      workers_.push_back(std::async(std::launch::async, &WorkerPool::work_until_none_left, this));
    }
    waiting_before = waiting_.size();
    all_begun_.wait_for(lock, kStallTime, [&] { return waiting_.empty(); });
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
      retry_at_[job.name] = clock_.now() + retry_delay_;
    }
  }
}

bool WorkerPool::attempt(Job& job) const {
  try {
    // This also destroys the job's captures, which must happen outside the lock.
    std::exchange(job.work, nullptr)();
    return true;
  } catch (const std::exception& error) {
    on_failure_(job.name, error);
    return false;
  }
}

}  // namespace hutch
