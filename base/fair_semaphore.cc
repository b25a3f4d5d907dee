#include "base/fair_semaphore.h"

#include "base/cancel.h"

namespace hutch {

FairSemaphore::Turn FairSemaphore::wait(const std::string& holder, const std::stop_token& stop) {
  Waiter waiter;
  std::unique_lock lock(mutex_);
  queue_.push(holder, &waiter);
  for (serve(); waiter.turn == 0; serve()) {
    if (stop.stop_requested()) {
      queue_.erase(&waiter);
      throw_if_cancelled(stop);
    }
    const Deadline next_lapse = slots_.begin()->second.lapses;
    waiter.served.wait_until(lock, stop, next_lapse, [&] { return waiter.turn != 0; });
  }
  return {this, [turn = waiter.turn](FairSemaphore* semaphore) { semaphore->end(turn); }};
}

void FairSemaphore::serve() {
  const Deadline now = Clock::now();
  while (!slots_.empty() && slots_.begin()->second.lapses <= now) {
    slots_.erase(slots_.begin());
  }
  while (auto next = queue_.pop()) {
    next->item->turn = ++last_turn_;
    slots_.emplace(last_turn_, Slot{std::move(next->slot), now + lapse_});
    next->item->served.notify_one();
  }
}

void FairSemaphore::end(uint64_t turn) {
  const std::lock_guard lock(mutex_);
  slots_.erase(turn);
  serve();
}

}  // namespace hutch
