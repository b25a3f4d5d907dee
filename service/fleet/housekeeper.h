#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <semaphore>

#include "base/ticker.h"
#include "service/fleet/managed_sandbox.h"
#include "service/fleet/memory_guard.h"
#include "service/fleet/recovery.h"
#include "service/fleet/scrubber.h"
#include "service/fleet/worker_pool.h"

namespace hutch {

struct FleetParts;

// Does the fleet's background work. In each round it finds what is due and hands that to a
// WorkerPool, so that no slow task delays the next round. The destructor waits for the tasks that
// are under way.
class Housekeeper {
 public:
  Housekeeper(FleetParts& parts, UnfinishedRecovery unfinished);

  // Starts the thread that makes a round each second, the memory guard and the scrubber.
  void start_threads();
  // Instead of that: makes one round, and waits for its tasks to end.
  void run_one_round();

 private:
  void assign_due_work();
  void assign(const std::shared_ptr<ManagedSandbox>& managed, HousekeepingTask task);
  void assign_recovery();
  void assign_maintenance(size_t sandboxes);

  FleetParts& parts_;

  // Guards unfinished_. It is taken before the lock of workers_.
  std::mutex recovery_mutex_;
  UnfinishedRecovery unfinished_;

  Deadline last_checkpoint_;
  Deadline last_collection_;
  Deadline last_volume_metering_;
  // Only two compactions run at once, since they compete with sandboxes for the disk.
  std::counting_semaphore<> compaction_slots_{2};
  std::optional<MemoryGuard> memory_guard_;
  std::optional<Scrubber> scrubber_;
  WorkerPool workers_;
  // Last, so that the rounds end before the workers do.
  std::optional<Ticker> rounds_;
};

}  // namespace hutch
