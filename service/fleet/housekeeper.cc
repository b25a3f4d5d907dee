#include "service/fleet/housekeeper.h"

#include <sys/eventfd.h>

#include <algorithm>
#include <array>

#include "base/fail.h"
#include "service/fleet/parts.h"

namespace hutch {
namespace {

using namespace std::chrono_literals;

constexpr auto kRoundInterval = 1s;
// A failed pause has written a snapshot for nothing, and its cause, such as a full disk, is slow to
// go away.
constexpr auto kRetryDelay = 15s;
// Bounds how many commits damage to the write-ahead log can lose, and how far a crash can set the
// service's clock back.
constexpr auto kCheckpointInterval = 5min;
// A garbage collection is skipped while a snapshot is being written, and so may have missed some.
// One is therefore run at this interval even if has_garbage is false.
constexpr std::chrono::milliseconds kLongestCollectionInterval = 60s;
constexpr auto kVolumeMeteringInterval = 60s;

// In the order of HousekeepingTask.
constexpr std::array kTaskNames{"end_lease", "expire",  "enforce_cap",  "pause_if_idle",
                                "meter",     "compact", "store_record", "tend"};

// Creates wait while a collection reads every manifest, so with more sandboxes collections are
// rarer.
std::chrono::milliseconds shortest_collection_interval(size_t sandboxes) {
  return std::min(3s + static_cast<int64_t>(sandboxes) * 50ms, kLongestCollectionInterval);
}

void perform(ManagedSandbox& managed, HousekeepingTask task) {
  try {
    managed.perform(task);
  } catch (const Error& error) {
    // The sandbox may have stopped or crashed since the task was assigned.
    if (error.code() != ErrorCode::kSandboxStopped && error.code() != ErrorCode::kSandboxCrashed) {
      throw;
    }
  }
}

WorkerPool::FailureHandler failure_logger(FleetParts& parts) {
  return [&parts](const std::string& name, const std::exception& error) {
    parts.metrics.count("chore_failed");
    parts.log(LogLevel::kError, "chore_failed", {{"chore", name}, {"reason", error.what()}});
  };
}

}  // namespace

Housekeeper::Housekeeper(FleetParts& parts, UnfinishedRecovery unfinished)
    : parts_(parts),
      unfinished_(std::move(unfinished)),
      last_checkpoint_(parts.host_clock.now()),
      workers_(kRetryDelay, failure_logger(parts), parts.host_clock) {}

void Housekeeper::start_threads() {
  memory_guard_.emplace(parts_);
  scrubber_.emplace(parts_);
  rounds_.emplace(kRoundInterval, [this] {
    try {
      assign_due_work();
    } catch (const std::exception& error) {
      failure_logger(parts_)("round", error);
    }
  });
}

void Housekeeper::run_one_round() {
  assign_due_work();
  workers_.finish();
}

void Housekeeper::assign_due_work() {
  // Detect the outages in which a client cannot renew its lease. A renewal needs the database, to
  // check its API key: if that is stuck, this query makes the tick late, which the clock counts as
  // an outage. A renewal also needs a free descriptor for its connection.
  parts_.database.execute("SELECT 1");
  parts_.clock.tick();
  if (const Fd probe(::eventfd(0, EFD_CLOEXEC)); !probe) {
    parts_.clock.note_outage();
  }
  const std::vector<std::shared_ptr<ManagedSandbox>> all = parts_.registry.all();
  for (const std::shared_ptr<ManagedSandbox>& managed : all) {
    for (const HousekeepingTask task : managed->due_tasks()) {
      assign(managed, task);
    }
  }
  assign_recovery();
  assign_maintenance(all.size());
  workers_.start();
}

void Housekeeper::assign(const std::shared_ptr<ManagedSandbox>& managed, HousekeepingTask task) {
  std::string name = fmt::format("{} {}", kTaskNames.at(static_cast<size_t>(task)), managed->id());
  if (task != HousekeepingTask::kCompact) {
    workers_.assign(std::move(name), [managed, task] { perform(*managed, task); });
    return;
  }
  workers_.assign(std::move(name), [this, managed] {
    // Without a slot the task stays due, for the next round.
    if (compaction_slots_.try_acquire()) {
      const std::shared_ptr<void> slot(nullptr, [&](void*) { compaction_slots_.release(); });
      perform(*managed, HousekeepingTask::kCompact);
    }
  });
}

void Housekeeper::assign_recovery() {
  const std::scoped_lock lock(recovery_mutex_);
  for (const auto& [id, step] : unfinished_) {
    workers_.assign("recover " + id, [this, id = id, step = step] {
      step();
      const std::scoped_lock done(recovery_mutex_);
      unfinished_.erase(id);
    });
  }
}

void Housekeeper::assign_maintenance(size_t sandboxes) {
  workers_.assign("tend_spares", [this] { parts_.spares.maintain(); });
  workers_.assign("wake_after_shortage", [this] { wake_after_shortage(parts_); });
  if (parts_.database.needs_sync()) {
    workers_.assign("sync_database", [this] { parts_.clock.save(); });
  }

  const Deadline now = parts_.host_clock.now();
  if (parts_.database.has_long_log() || now - last_checkpoint_ >= kCheckpointInterval) {
    last_checkpoint_ = now;
    workers_.assign("checkpoint_database", [this] {
      parts_.clock.save();
      parts_.database.checkpoint();
    });
  }

  if (now - last_collection_ >=
      (parts_.has_garbage ? shortest_collection_interval(sandboxes) : kLongestCollectionInterval)) {
    last_collection_ = now;
    workers_.assign("collect_garbage", [this] {
      parts_.has_garbage = false;
      remove_leftovers_of_killed_fleets(parts_.home);
      const uint64_t freed = parts_.home->collect_garbage();
      if (freed > 0) {
        parts_.log(LogLevel::kInfo, "garbage_collected", {{"bytes", std::to_string(freed)}});
      }
    });
  }

  if (now - last_volume_metering_ >= kVolumeMeteringInterval) {
    last_volume_metering_ = now;
    workers_.assign("meter_volumes", [this] { parts_.volumes.meter(Tenant::administrator()); });
  }
}

}  // namespace hutch
