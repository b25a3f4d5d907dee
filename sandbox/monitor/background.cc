#include "sandbox/monitor/background.h"

namespace hutch {

Background::Background() : thread_([this](const std::stop_token& stop) { work(stop); }) {}

void Background::run_after(Clock::duration delay, std::function<void()> task) {
  const std::lock_guard lock(mutex_);
  tasks_.emplace(Clock::now() + delay, std::move(task));
  changed_.notify_one();
}

void Background::work(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  while (changed_.wait(lock, stop, [this] { return !tasks_.empty(); })) {
    const Deadline due = tasks_.begin()->first;
    if (changed_.wait_until(lock, stop, due, [&] { return tasks_.begin()->first != due; })) {
      continue;
    }
    const auto entry = tasks_.extract(tasks_.begin());
    lock.unlock();
    try {
      entry.mapped()();
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): nobody is waiting for it.
    }
    lock.lock();
  }
}

}  // namespace hutch
