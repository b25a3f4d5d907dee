#pragma once

#include <atomic>

#include "api/e2b/builds.h"
#include "api/e2b/options.h"
#include "api/e2b/watchers.h"
#include "base/fair_semaphore.h"
#include "http/server.h"
#include "service/fleet/name_locks.h"

namespace hutch::api {
class Service;
}  // namespace hutch::api

namespace hutch::api::e2b {

// Serves E2B's API on a listener of its own, as a translation into calls of the fleet.
class FrontEnd {
 public:
  FrontEnd(Service& service, Options options);

  const Options& options() const { return options_; }
  bool is_on() const { return is_on_; }
  // For good.
  void turn_on();

  Builds& builds() { return builds_; }
  Watchers& watchers() { return watchers_; }
  // By the Idempotency-Key of a create.
  NameLocks& create_locks() { return create_locks_; }
  // For finding the sandbox of a signed URL, which anyone can ask for.
  FairSemaphore& searches() { return searches_; }
  http::Server& server() { return server_; }

 private:
  std::vector<http::Listener> listeners(Service& service);

  Options options_;
  const Path marker_;
  std::atomic<bool> is_on_;
  Builds builds_;
  Watchers watchers_;
  NameLocks create_locks_;
  FairSemaphore searches_{1};
  // Last, since its threads use all the rest.
  http::Server server_;
};

}  // namespace hutch::api::e2b
