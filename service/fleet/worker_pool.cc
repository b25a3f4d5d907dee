#include "service/fleet/worker_pool.h"

#include <utility>

namespace hutch {

WorkerPool::WorkerPool(size_t threads, std::chrono::milliseconds retry_delay,
                       FailureHandler on_failure, const HostClock& clock)
    : retry_delay_(retry_delay),
      on_failure_(std::move(on_failure)),
      clock_(clock),
      pool_(threads) {}

void WorkerPool::assign(const Tenant& tenant, std::string name, std::function<void()> work) {
  {
    const std::scoped_lock lock(mutex_);
    const auto retry = retry_at_.find(name);
    if ((retry != retry_at_.end() && clock_.now() < retry->second) ||
        !assigned_.insert(name).second) {
      return;
    }
    retry_at_.erase(name);
  }
  pool_.run(tenant.name, [this, name = std::move(name), work = std::move(work)]() mutable {
    attempt(name, std::move(work));
  });
}

void WorkerPool::finish(Clock::duration stall_time) {
  std::unique_lock lock(mutex_);
  while (!assigned_.empty() && job_ended_.wait_for(lock, stall_time) != std::cv_status::timeout) {
  }
}

void WorkerPool::attempt(const std::string& name, std::function<void()> work) {
  bool has_failed = false;
  try {
    // This also destroys the job's captures, which must happen before the job counts as ended.
    std::exchange(work, nullptr)();
  } catch (const std::exception& error) {
    on_failure_(name, error);
    has_failed = true;
  }
  const std::scoped_lock lock(mutex_);
  assigned_.erase(name);
  if (has_failed) {
    const Deadline now = clock_.now();
    std::erase_if(retry_at_, [&](const auto& retry) { return retry.second <= now; });
    retry_at_[name] = now + retry_delay_;
  }
  job_ended_.notify_all();
}

}  // namespace hutch
