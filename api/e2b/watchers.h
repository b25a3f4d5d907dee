#pragma once

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "base/ticker.h"
#include "folders/piece.h"
#include "service/fleet/managed_sandbox.h"

namespace hutch::api::e2b {

struct Watch {
  // Absolute.
  std::string folder;
  bool includes_entries = false;
  std::function<std::vector<folders::Change>()> next;
};

// The watches that clients poll. Each lasts until it is removed, or its sandbox or the service
// ends. Safe from many threads.
class Watchers {
 public:
  struct Watcher {
    // Counts it among its tenant's calls, since it has a stream to the guest.
    std::shared_ptr<void> permit;
    // Before `watch`, whose call needs the sandbox.
    std::shared_ptr<ManagedSandbox> managed;
    Watch watch;
    // Held through a poll.
    std::mutex mutex = {};
  };

  // Returns its id.
  std::string add(std::shared_ptr<Watcher> watcher);
  // These two throw kNotFound.
  std::shared_ptr<Watcher> find(const std::string& sandbox_id, const std::string& id) const;
  void remove(const std::string& sandbox_id, const std::string& id);

 private:
  void remove_those_of_stopped_sandboxes();

  // Guards by_id_. No watcher is destroyed under it, since that may wait for its guest.
  mutable std::mutex mutex_;
  std::map<std::string, std::shared_ptr<Watcher>> by_id_;
  Ticker sweeper_{std::chrono::seconds(10), [this] { remove_those_of_stopped_sandboxes(); }};
};

}  // namespace hutch::api::e2b
