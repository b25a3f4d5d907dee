#pragma once

#include <mutex>
#include <set>
#include <string>
#include <vector>

#include "service/fleet/worker_pool.h"

namespace hutch {

struct FleetParts;

// Pauses the sandboxes of a fleet that is closing, side by side.
class ShutdownPauses {
 public:
  explicit ShutdownPauses(FleetParts& parts);

  // Begins to pause those that no earlier call has met.
  void begin();
  // Waits for all the pauses, and throws if any has failed.
  void finish();

 private:
  FleetParts& parts_;
  std::set<std::string> begun_;
  // Guards failures_.
  std::mutex mutex_;
  std::vector<std::string> failures_;
  WorkerPool workers_;
};

}  // namespace hutch
