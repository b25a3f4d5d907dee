#include "service/fleet/housekeeper.h"

#include <algorithm>
#include <array>
#include <ctime>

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
// A collection reads every manifest, so in a large home collections are rarer.
constexpr auto kShortestCollectionInterval = 3s;
constexpr int kCollectionIntervalPerCpuTime = 20;
constexpr auto kLeftoverCheckInterval = 1min;
// For old charges, and for the garbage and the volumes that other programs in the home change.
constexpr auto kHourlyChoresInterval = 1h;

// Most of a task's time is a wait for the guest or the disk.
constexpr size_t kTaskThreads = 64;
// Compactions compete with sandboxes for the disk.
constexpr size_t kCompactionThreads = 3;
// More than there are chores.
constexpr size_t kChoreThreads = 16;

// In the order of HousekeepingTask.
constexpr std::array kTaskNames{"end_lease",     "expire",        "enforce_cap",
                                "enforce_quota", "pause_if_idle", "meter",
                                "compact",       "store_record",  "tend"};

std::chrono::nanoseconds cpu_time_of_this_thread() {
  timespec used{};
  ::clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
  return std::chrono::seconds(used.tv_sec) + std::chrono::nanoseconds(used.tv_nsec);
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

Housekeeper::Housekeeper(FleetParts& parts)
    : parts_(parts),
      recovery_(parts),
      last_checkpoint_(parts.host_clock.now()),
      tasks_(kTaskThreads, kRetryDelay, failure_logger(parts), parts.host_clock),
      compactions_(kCompactionThreads, kRetryDelay, failure_logger(parts), parts.host_clock),
      chores_(kChoreThreads, kRetryDelay, failure_logger(parts), parts.host_clock) {}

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
  recovery_.finish();
  for (WorkerPool* const pool : {&tasks_, &compactions_, &chores_}) {
    pool->finish();
  }
}

void Housekeeper::assign_due_work() {
  parts_.clock.tick();
  parts_.registry.ring_alarms(parts_.clock.now());
  for (const std::shared_ptr<ManagedSandbox>& managed : parts_.registry.census().watched) {
    for (const HousekeepingTask task : managed->review()) {
      assign(managed, task);
    }
  }
  recovery_.retry();
  assign_maintenance();
}

void Housekeeper::assign(const std::shared_ptr<ManagedSandbox>& managed, HousekeepingTask task) {
  WorkerPool& pool = task == HousekeepingTask::kCompact ? compactions_ : tasks_;
  pool.assign(managed->tenant(),
              fmt::format("{} {}", kTaskNames.at(static_cast<size_t>(task)), managed->id()),
              [managed, task] { perform(*managed, task); });
}

void Housekeeper::assign_chore(std::string name, std::function<void()> work) {
  chores_.assign(Tenant::administrator(), std::move(name), [this, work = std::move(work)] {
    try {
      work();
    } catch (const Error& error) {
      if (error.code() != ErrorCode::kCancelled || !closing_.stop_requested()) {
        throw;
      }
    }
  });
}

void Housekeeper::assign_maintenance() {
  assign_chore("tend_spares", [this] { parts_.spares.maintain(); });
  assign_chore("wake_after_shortage", [this] { wake_after_shortage(parts_); });
  if (parts_.database.needs_sync()) {
    assign_chore("sync_database", [this] { parts_.clock.save(); });
  }
  assign_chore("sync_events", [this] { parts_.events.sync(); });
  assign_chore("measure_quotas", [this] { parts_.quotas.measure(); });
  const Deadline now = parts_.host_clock.now();
  if (now >= next_load_sample_) {
    next_load_sample_ = now + LoadMeter::kInterval;
    assign_chore("sample_load", [this] { parts_.load.record(); });
  }
  if (parts_.database.has_long_log() || now - last_checkpoint_ >= kCheckpointInterval) {
    last_checkpoint_ = now;
    assign_chore("checkpoint_database", [this] {
      parts_.clock.save();
      parts_.database.checkpoint();
    });
  }
  if (now >= next_leftover_check_) {
    next_leftover_check_ = now + kLeftoverCheckInterval;
    assign_chore("remove_leftovers", [this] {
      // A cluster's collection also looks for jobs that were left running.
      if (remove_leftovers_of_killed_fleets(parts_.home) || parts_.home->impl().remote()) {
        parts_.has_garbage = true;
      }
    });
  }
  if (now >= next_hourly_chores_) {
    next_hourly_chores_ = now + kHourlyChoresInterval;
    parts_.has_garbage = true;
    assign_chore("meter_volumes", [this] { parts_.volumes.meter(Tenant::administrator()); });
    assign_chore("prune_keys", [this] { parts_.keys.prune(); });
    assign_chore("roll_up_charges",
                 [this] { parts_.ledger.roll_up(parts_.clock.instant(), closing_.get_token()); });
  }
  if (parts_.has_garbage && now >= earliest_collection_.load()) {
    assign_chore("collect_garbage", [this] { collect_garbage(); });
  }
}

void Housekeeper::collect_garbage() try {
  const std::chrono::nanoseconds cpu_time_before = cpu_time_of_this_thread();
  parts_.has_garbage = false;
  const std::optional<uint64_t> freed =
      parts_.home->impl().collect_garbage(kNoDeadline, closing_.get_token());
  if (!freed) {
    parts_.has_garbage = true;  // Another program is collecting, and may have begun too early.
  } else if (*freed > 0) {
    parts_.log(LogLevel::kInfo, "garbage_collected", {{"bytes", std::to_string(*freed)}});
  }
  earliest_collection_ =
      parts_.host_clock.now() +
      std::max<Clock::duration>(
          kShortestCollectionInterval,
          kCollectionIntervalPerCpuTime * (cpu_time_of_this_thread() - cpu_time_before));
} catch (const Error&) {
  parts_.has_garbage = true;
  throw;
}

}  // namespace hutch
