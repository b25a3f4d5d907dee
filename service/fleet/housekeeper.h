#pragma once

#include <atomic>
#include <memory>
#include <optional>
#include <stop_token>

#include "base/ticker.h"
#include "service/fleet/managed_sandbox.h"
#include "service/fleet/memory_guard.h"
#include "service/fleet/recovery.h"
#include "service/fleet/scrubber.h"
#include "service/fleet/worker_pool.h"

namespace hutch {

struct FleetParts;

// Does the fleet's background work, beginning with its recovery. In each round it finds what is due
// and hands that to a WorkerPool, so that no slow task delays the next round. The destructor waits
// for the tasks that are under way.
class Housekeeper {
 public:
  explicit Housekeeper(FleetParts& parts);
  ~Housekeeper() { closing_.request_stop(); }

  // Starts the thread that makes a round each second, the memory guard and the scrubber.
  void start_threads();
  // Instead of that: makes one round, and waits for its tasks to end.
  void run_one_round();

 private:
  void assign_due_work();
  void assign(const std::shared_ptr<ManagedSandbox>& managed, HousekeepingTask task);
  void assign_maintenance();
  void assign_chore(std::string name, std::function<void()> work);
  void collect_garbage();

  FleetParts& parts_;
  Recovery recovery_;
  std::stop_source closing_;

  Deadline last_checkpoint_;
  Deadline next_leftover_check_;
  Deadline next_load_sample_;
  Deadline next_hourly_chores_;
  std::atomic<Deadline> earliest_collection_;

  std::optional<MemoryGuard> memory_guard_;
  std::optional<Scrubber> scrubber_;
  // For what is due on sandboxes, for their compactions, and for the work of the whole fleet.
  WorkerPool tasks_;
  WorkerPool compactions_;
  WorkerPool chores_;
  // Last, so that the rounds end before the workers do.
  std::optional<Ticker> rounds_;
};

}  // namespace hutch
