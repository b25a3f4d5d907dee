#include "service/fleet/housekeeper.h"

#include <sys/eventfd.h>

#include <algorithm>
#include <array>
#include <condition_variable>

#include "base/fail.h"
#include "service/fleet/parts.h"

namespace hutch {
namespace {

using namespace std::chrono_literals;

constexpr auto kRoundInterval = 1s;
// A failed pause has written for nothing, and its cause, such as a full disk, is slow to go away.
constexpr auto kRestAfterFailure = 15s;
// Bounds what damage to the write-ahead log can lose, and how much of the clock a crash can.
constexpr auto kCheckpointInterval = 5min;
// A collection is skipped while a snapshot is being written, so one is tried even with no garbage.
constexpr std::chrono::milliseconds kLongestCollectionInterval = 60s;
constexpr auto kVolumeMeteringInterval = 60s;

// In the order of Task.
constexpr std::array kTaskNames{"end_lease", "expire",  "enforce_cap",  "pause_if_idle",
                                "meter",     "compact", "store_record", "tend"};

// A collection reads every manifest while creates wait, so the more there are, the rarer it is.
std::chrono::milliseconds shortest_collection_interval(size_t sandboxes) {
  return std::min(3s + static_cast<int64_t>(sandboxes) * 50ms, kLongestCollectionInterval);
}

void perform(ManagedSandbox& managed, Task task) {
  try {
    managed.perform(task);
  } catch (const Error& error) {
    // It ended while the task waited for its turn.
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
      memory_guard_(parts),
      scrubber_(parts),
      workers_(kRestAfterFailure, failure_logger(parts)),
      thread_([this](const std::stop_token& stop) { run(stop); }) {}

void Housekeeper::run(const std::stop_token& stop) {
  std::mutex mutex;
  std::condition_variable_any timer;
  std::unique_lock lock(mutex);
  while (!timer.wait_for(lock, stop, kRoundInterval, [&] { return stop.stop_requested(); })) {
    try {
      make_round();
    } catch (const std::exception& error) {
      failure_logger(parts_)("round", error);
    }
  }
}

void Housekeeper::make_round() {
  // A renewal needs the database, for its key, and a descriptor. A wait for the one makes this tick
  // late, and a lack of the other is an outage too.
  parts_.database.execute("SELECT 1");
  parts_.clock.tick();
  if (const Fd probe(::eventfd(0, EFD_CLOEXEC)); !probe) {
    parts_.clock.note_outage();
  }
  const std::vector<std::shared_ptr<ManagedSandbox>> members = parts_.registry.all();
  for (const std::shared_ptr<ManagedSandbox>& managed : members) {
    for (const Task task : managed->due_tasks()) {
      assign(managed, task);
    }
  }
  assign_recovery();
  assign_upkeep(members.size());
  workers_.start();
}

void Housekeeper::assign(const std::shared_ptr<ManagedSandbox>& managed, Task task) {
  std::string name = fmt::format("{} {}", kTaskNames.at(static_cast<size_t>(task)), managed->id());
  if (task != Task::kCompact) {
    workers_.assign(std::move(name), [managed, task] { perform(*managed, task); });
    return;
  }
  workers_.assign(std::move(name), [this, managed] {
    // Without a slot it stays due.
    if (compaction_slots_.try_acquire()) {
      const std::shared_ptr<void> slot(nullptr, [&](void*) { compaction_slots_.release(); });
      perform(*managed, Task::kCompact);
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

void Housekeeper::assign_upkeep(size_t sandboxes) {
  workers_.assign("tend_spares", [this] { parts_.spares.tend(); });
  workers_.assign("wake_after_shortage", [this] { wake_after_shortage(parts_); });
  if (parts_.database.needs_sync()) {
    workers_.assign("sync_database", [this] { parts_.clock.save(); });
  }

  const auto now = std::chrono::steady_clock::now();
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
      remove_remains_of_killed_fleets(parts_.home);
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
