#pragma once

#include <cstdint>
#include <stop_token>

#include "base/fair_semaphore.h"
#include "base/fair_share.h"
#include "service/fleet/tenant.h"

namespace hutch {

// Creates, forks and wakes go through here a few at a time, and tenants take turns. So a burst from
// one tenant delays another's start by about one start. Safe from many threads.
class StartQueue {
 public:
  static constexpr size_t kPlaces = 1024;

  StartQueue();

  // A create or a fork keeps a place while it waits for a template or a turn, and while it starts.
  // Throws kTooManyRequests. A wake needs none: it may come in the middle of a call, which could
  // not be repeated, and each sandbox has one at a time.
  [[nodiscard]] FairShare::Claim take_place(const Tenant& tenant);
  [[nodiscard]] FairSemaphore::Turn wait(const Tenant& tenant, const std::stop_token& stop) {
    return turns_.wait(tenant.name, stop);
  }

 private:
  FairShare places_{kPlaces};
  FairSemaphore turns_;
};

}  // namespace hutch
