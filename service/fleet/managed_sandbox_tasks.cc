// The part of ManagedSandbox that runs in the background: the Sandbox's hooks, and the
// housekeeper's tasks.

#include <algorithm>

#include "base/fail.h"
#include "service/fleet/managed_sandbox.h"
#include "service/fleet/parts.h"

namespace hutch {
namespace {

// A power cut loses at most this much of a run's metering.
constexpr std::chrono::seconds kMeteringInterval{60};
constexpr std::chrono::seconds kLongestLeaseGrace{60};

}  // namespace

void ManagedSandbox::before_wake() {
  require_under_cap();
  wait_for_admission();
  edit_record_best_effort([&](SandboxRecord& record) {
    require_alive();
    record.last_active = parts_.clock.now();
    // The next pause is an idle one unless it records another reason before it begins.
    record.pause_reason = PauseReason::kIdle;
  });
  log_event("waking");
}

void ManagedSandbox::after_run(const RunUsage& run) {
  edit_record_best_effort([&](SandboxRecord& record) { record.last_active = parts_.clock.now(); });
  note_new_layers();
  try {
    const std::scoped_lock lock(mutex_);
    record_run(run);
  } catch (const Error& error) {
    log_event("record_failed", error.what(), LogLevel::kError);
  }
}

void ManagedSandbox::record_run(const RunUsage& run) {
  parts_.ledger.record_run(id_, tenant_, run, shape_.memory);
  const auto [sent, received] = run.traffic_so_far;
  const auto [old_sent, old_received] = recorded_traffic_;
  // A sample may arrive after a later one.
  if (sent >= old_sent && received >= old_received && run.traffic_so_far != recorded_traffic_) {
    parts_.ledger.add_traffic(id_, run.run_id, {sent - old_sent, received - old_received});
    recorded_traffic_ = run.traffic_so_far;
  }
}

void ManagedSandbox::note_new_layers() {
  needs_metering_ = true;
  needs_compaction_ = true;
}

void ManagedSandbox::meter() {
  // Clear the flag before reading the status: a run that ends in between then sets it again,
  // whereas the other order would clear it and record the figures from before the end.
  const bool was_due = needs_metering_.exchange(false);
  try {
    const SandboxStatus status = sandbox_->status();
    // A run that has crashed calls no hook until it is tended, which a shutdown does not wait for.
    if (was_due || status.needs_tending || status.state == SandboxState::kRunning) {
      record_usage(status);
    }
  } catch (const Error&) {
    // Nothing else would meter a sandbox that no longer runs, so stay due.
    needs_metering_ = true;
    throw;
  }
}

void ManagedSandbox::record_usage(const SandboxStatus& status) {
  const Instant now = parts_.clock.instant();
  if (status.state == SandboxState::kRunning) {
    edit_record_best_effort([&](SandboxRecord& record) { record.last_active = now.service; });
  }
  // Under mutex_, so that a sandbox that is being stopped is not charged for storage again.
  const std::scoped_lock lock(mutex_);
  if (stopping_) {
    return;
  }
  // Not in one transaction, whose rollback would leave recorded_traffic_ ahead of the ledger.
  if (status.run) {
    record_run(*status.run);
  }
  parts_.ledger.record_storage(id_, tenant_, status.stored_bytes, now);
}

void ManagedSandbox::require_under_cap() const {
  if (has_reached_cap(std::nullopt)) {
    fail(ErrorCode::kSpendingCapReached,
         "sandbox {0} is paused because it has reached its spending cap of ${1}: raise the cap, "
         "for example with 'hutch update {0} --spending-cap DOLLARS'",
         id_, record().policy.spending_cap.value_or(0));
  }
}

// `run` is the run under way, whose figures are newer than the ledger's.
bool ManagedSandbox::has_reached_cap(const std::optional<RunUsage>& run) const {
  const std::optional<double> cap = record().policy.spending_cap;
  if (!cap) {
    return false;
  }
  Ledger::Filter filter{.item = id_};
  Usage usage;
  if (run) {
    filter.without_run = run->run_id;
    usage = usage_of_run(*run, shape_.memory);
  }
  usage += parts_.ledger.total(filter, parts_.clock.instant());
  return price(usage, parts_.rates).total() >= *cap;
}

// A lease lasts for a grace period after the client's last call, and after the last time that the
// service could not be reached, so that the client has a chance to renew.
ServiceTime ManagedSandbox::end_of(const Lease& lease) const {
  const ServiceTime used = uses_ > 0 ? parts_.clock.now() : last_use_.load();
  const ServiceTime grace_begins = std::max(used, parts_.clock.last_outage());
  return std::max(lease.ends, grace_begins + std::min(lease.term, kLongestLeaseGrace));
}

LeaseInfo ManagedSandbox::lease_info(const Lease& lease) const {
  return {.term = lease.term, .ends = parts_.clock.date_of(end_of(lease))};
}

bool ManagedSandbox::lease_has_ended() const {
  const ServiceTime now = parts_.clock.now();
  return record_.lease && end_of(*record_.lease) <= now;
}

bool ManagedSandbox::has_expired() const {
  return uses_ == 0 && record_.kept_until().value_or(ServiceTime::max()) <= parts_.clock.now();
}

std::vector<HousekeepingTask> ManagedSandbox::due_tasks() {
  const SandboxStatus status = sandbox_->status();
  const SandboxState seen_before = std::exchange(last_seen_state_, status.state);
  if (status.state == SandboxState::kCrashed && seen_before != SandboxState::kCrashed) {
    log_event("crashed", status.reason, LogLevel::kWarning);
    // A cluster's runner does not call after_run for a crash until the next run begins.
    needs_metering_ = true;
  }
  const bool is_running = status.state == SandboxState::kRunning;

  std::vector<HousekeepingTask> tasks;
  const auto add_if = [&](bool is_due, HousekeepingTask task) {
    if (is_due) {
      tasks.push_back(task);
    }
  };
  const std::scoped_lock lock(mutex_);
  const bool is_stale = is_running && parts_.clock.now() - record_.last_active >= kMeteringInterval;
  add_if(lease_has_ended(), HousekeepingTask::kEndLease);
  add_if(!is_running && has_expired(), HousekeepingTask::kExpire);
  add_if(is_running && record_.policy.spending_cap, HousekeepingTask::kEnforceCap);
  add_if(is_running && record_.policy.idle_pause.count() > 0, HousekeepingTask::kPauseIfIdle);
  add_if(needs_metering_ || is_stale, HousekeepingTask::kMeter);
  add_if(needs_compaction_ && status.state != SandboxState::kCrashed, HousekeepingTask::kCompact);
  add_if(!is_stored_, HousekeepingTask::kStoreRecord);
  add_if(status.needs_tending, HousekeepingTask::kTend);
  return tasks;
}

void ManagedSandbox::perform(HousekeepingTask task) {
  switch (task) {
    case HousekeepingTask::kEndLease:
      end_lease();
      break;
    case HousekeepingTask::kExpire:
      // A wake moves last_active, so a sandbox that has just begun to wake is not stopped.
      if (stop_if(&ManagedSandbox::has_expired)) {
        log_event("expired");
      }
      break;
    case HousekeepingTask::kEnforceCap:
      if (has_reached_cap(sandbox_->status().run)) {
        pause_for(PauseReason::kSpendingCap);
      }
      break;
    case HousekeepingTask::kPauseIfIdle: {
      const std::chrono::seconds idle_pause = record().policy.idle_pause;
      if (idle_pause.count() > 0 && sandbox_->pause_if_idle(idle_pause)) {
        log_event("paused", std::string(pause_reason_name(PauseReason::kIdle)));
      }
      break;
    }
    case HousekeepingTask::kMeter:
      meter();
      break;
    case HousekeepingTask::kCompact:
      needs_compaction_ = false;
      sandbox_->compact();
      needs_metering_ = true;
      parts_.has_garbage = true;
      break;
    case HousekeepingTask::kTend:
      sandbox_->tend();
      break;
    case HousekeepingTask::kStoreRecord:
      store_record();
      break;
  }
}

void ManagedSandbox::end_lease() {
  if (!record().name) {
    if (stop_if(&ManagedSandbox::lease_has_ended)) {
      log_event("lease_ended");
    }
    return;
  }
  if (const std::scoped_lock lock(mutex_); !lease_has_ended()) {
    return;
  }
  // Remove the lease only after the pause, so that the task stays due if the pause fails.
  if (sandbox_->status().state != SandboxState::kCrashed) {
    pause_for(PauseReason::kLeaseEnded);
  }
  edit_record_best_effort([&](SandboxRecord& record) {
    if (lease_has_ended()) {
      record.lease.reset();
      record.last_active = parts_.clock.now();
    }
  });
  log_event("lease_ended");
}

// Stops the sandbox if `is_due`. That is decided under mutex_, so that a concurrent renewal or wake
// either comes in time or is refused.
bool ManagedSandbox::stop_if(bool (ManagedSandbox::*is_due)() const) {
  {
    const std::scoped_lock lock(mutex_);
    if (!stopping_ && !(this->*is_due)()) {
      return false;
    }
    stopping_ = true;
  }
  stop();
  return true;
}

}  // namespace hutch
