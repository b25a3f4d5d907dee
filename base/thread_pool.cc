#include "base/thread_pool.h"

#include <chrono>
#include <system_error>
#include <utility>

#include "base/fail.h"

namespace hutch {
namespace {

constexpr std::chrono::seconds kIdleThreadTime(5);

}  // namespace

ThreadPool::~ThreadPool() {
  std::unique_lock lock(mutex_);
  is_closing_ = true;
  for (Worker& worker : idle_) {
    worker.has_job.notify_one();
  }
  worker_ended_.wait(lock, [this] { return busy_.empty() && idle_.empty(); });
}

void ThreadPool::run(std::function<void()> job) {
  std::unique_lock lock(mutex_);
  if (idle_.empty()) {
    const auto worker = idle_.emplace(idle_.end());
    try {
      worker->thread = std::jthread([this, worker] { work(worker); });
    } catch (const std::system_error& error) {
      idle_.erase(worker);
      fail(ErrorCode::kBusy, "cannot start a thread: {}", error.what());
    }
  }
  busy_.splice(busy_.end(), idle_, std::prev(idle_.end()));
  busy_.back().job = std::move(job);
  busy_.back().has_job.notify_one();
}

void ThreadPool::work(Workers::iterator self) {
  Workers to_join;
  std::unique_lock lock(mutex_);
  while (self->job) {
    std::function<void()> job = std::exchange(self->job, nullptr);
    lock.unlock();
    std::exchange(job, nullptr)();
    lock.lock();
    idle_.splice(idle_.end(), busy_, self);
    self->has_job.wait_for(lock, kIdleThreadTime, [&] { return self->job || is_closing_; });
  }
  to_join.swap(ended_);
  ended_.splice(ended_.end(), idle_, self);
  worker_ended_.notify_all();
}

}  // namespace hutch
