#pragma once

#include <chrono>
#include <memory>
#include <mutex>
#include <semaphore>
#include <stop_token>
#include <thread>

#include "service/fleet/managed_sandbox.h"
#include "service/fleet/memory_guard.h"
#include "service/fleet/recovery.h"
#include "service/fleet/scrubber.h"
#include "service/fleet/worker_pool.h"

namespace hutch {

struct FleetParts;

// Looks over the fleet once a second, and hands what is due to a crew. It does nothing slow itself.
// Its destructor waits for the tasks that are under way.
class Housekeeper {
 public:
  Housekeeper(FleetParts& parts, UnfinishedRecovery unfinished);

 private:
  void run(const std::stop_token& stop);
  void make_round();
  void assign(const std::shared_ptr<ManagedSandbox>& managed, Task task);
  void assign_recovery();
  void assign_upkeep(size_t sandboxes);

  FleetParts& parts_;
  std::mutex recovery_mutex_;
  UnfinishedRecovery unfinished_;
  std::chrono::steady_clock::time_point last_checkpoint_ = std::chrono::steady_clock::now();
  std::chrono::steady_clock::time_point last_collection_;
  std::chrono::steady_clock::time_point last_volume_metering_;
  // Compactions compete with sandboxes for the disk.
  std::counting_semaphore<> compaction_slots_{2};
  MemoryGuard memory_guard_;
  Scrubber scrubber_;
  WorkerPool workers_;
  std::jthread thread_;
};

}  // namespace hutch
