#pragma once

#include <condition_variable>
#include <map>
#include <memory>
#include <mutex>
#include <stop_token>
#include <string>

#include "base/fair_queue.h"
#include "base/io.h"

namespace hutch {

// Lets a few threads through at a time, in the order of a FairQueue. It must outlive its turns.
class FairSemaphore {
 public:
  // Lasts until its last copy is destroyed.
  using Turn = std::shared_ptr<void>;

  // A turn that has lasted for `lapse` no longer counts, so that those that are stuck hold up
  // nobody for longer.
  explicit FairSemaphore(size_t slots, Clock::duration lapse = std::chrono::years(1))
      : lapse_(lapse), queue_(slots) {}

  // Throws kCancelled once a stop is requested.
  [[nodiscard]] Turn wait(const std::string& holder, const std::stop_token& stop = {});

 private:
  struct Waiter {
    std::condition_variable_any served;
    // 0 while it waits.
    uint64_t turn = 0;
  };

  struct Slot {
    FairShare::Claim claim;
    Deadline lapses;
  };

  void serve();
  void end(uint64_t turn);

  const Clock::duration lapse_;
  // Guards all below, and each Waiter.
  std::mutex mutex_;
  FairQueue<Waiter*> queue_;
  uint64_t last_turn_ = 0;
  // By turn, and so in the order in which they lapse.
  std::map<uint64_t, Slot> slots_;
};

}  // namespace hutch
