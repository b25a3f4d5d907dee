// The part of ManagedSandbox that runs in the background: the Sandbox's hooks, and the
// housekeeper's tasks.

#include <algorithm>

#include "base/fail.h"
#include "base/linked_stop.h"
#include "service/fleet/descriptors.h"
#include "service/fleet/managed_sandbox.h"
#include "service/fleet/parts.h"

namespace hutch {
namespace {

// A power cut loses at most this much of a run's metering.
constexpr std::chrono::seconds kMeteringInterval{60};
// For a tenant with a quota on what is metered.
constexpr std::chrono::seconds kCloseMeteringInterval{5};
constexpr std::chrono::seconds kLongestLeaseGrace{60};

}  // namespace

void ManagedSandbox::require_caller_may_wake() const {
  const KeyInfo* const caller = Caller::current();
  if (caller == nullptr || !caller->limits.is_narrow()) {
    return;
  }
  const SandboxRecord present = record();
  if (caller->limits.is_read_only || (present.policy.has_strict_lease && !present.lease)) {
    const std::string reason =
        fmt::format("sandbox {} is not running, and {}", id_,
                    caller->limits.is_read_only
                        ? "a read-only key cannot wake it"
                        : "a key for one sandbox cannot wake it once its strict lease has ended");
    record_event(EventType::kRefused, {{"reason", reason}});
    throw Error(ErrorCode::kPermissionDenied, reason);
  }
}

std::shared_ptr<void> ManagedSandbox::before_wake(const std::stop_token& stop) try {
  require_under_cap();
  require_caller_may_wake();
  if (allowed_wakes_ == 0 && record().needs_explicit_wake()) {
    fail(ErrorCode::kConflict,
         "sandbox {0} is paused, and its autoWake is off: wake it, as with 'hutch wake {0}'", id_);
  }
  const LinkedStop any_stop(stop, asked_to_stop_.get_token());
  using enum Admission::Ticket::Kind;
  const auto kind = wait_for_memory(any_stop.token()) ? kAwaitedWake : kWake;
  std::unique_lock lock(mutex_);
  const Amounts run = quota_to_run(shape_);
  lock.unlock();
  Quotas::Claim admitted(parts_.quotas, tenant_);
  admitted.add(run);
  const FairSemaphore::Turn turn = parts_.starts.wait(tenant_, any_stop.token());
  const auto ticket = std::make_shared<Admission::Ticket>(parts_.admission, 1, kind);
  is_waking_ = true;
  std::shared_ptr<void> reservation(this, [this, turn, ticket](void*) { is_waking_ = false; });
  edit_record_best_effort([&](SandboxRecord& record) {
    require_alive();
    if (!run_descriptors_) {
      run_descriptors_ =
          parts_.home->impl().descriptors().try_claim(sandboxes_of(tenant_), kDescriptorsPerRun);
    }
    if (!run_descriptors_) {
      fail(ErrorCode::kHostFull, "{}", kNoDescriptorsForSandboxes);
    }
    run_quota_.take(admitted, run);
    count_run(true);
    record.last_active = parts_.clock.now();
    if (const auto term = record.policy.wake_lease; !record.lease && term.count() > 0) {
      record.lease = Lease{.term = term, .ends = record.last_active + term};
    }
    // The next pause is an idle one unless it records another reason before it begins.
    record.pause_reason = PauseReason::kIdle;
  });
  log_event("waking");
  record_event(EventType::kWoke);
  return reservation;
} catch (const Error&) {
  if (asked_to_stop_.stop_requested()) {
    fail(ErrorCode::kSandboxStopped, "sandbox {} has stopped: create another", id_);
  }
  throw;
}

void ManagedSandbox::count_run(bool is_running) {
  is_running = is_running && !stopping_;
  if (quota_keepers_ == 0) {
    run_quota_.set(is_running ? amounts_of_run(shape_) : Amounts());
  }
  if (!is_running) {
    run_descriptors_ = {};
  } else if (!run_descriptors_) {
    run_descriptors_ = parts_.home->impl().descriptors().claim_regardless(sandboxes_of(tenant_),
                                                                          kDescriptorsPerRun);
  }
}

void ManagedSandbox::after_run(const RunUsage& run) {
  edit_record_best_effort([&](SandboxRecord& record) {
    record.last_active = parts_.clock.now();
    record.pause_reason = std::exchange(pausing_for_, std::nullopt).value_or(record.pause_reason);
    count_run(false);
  });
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
  note_change();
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
    note_change();
    throw;
  }
}

void ManagedSandbox::record_usage(const SandboxStatus& status) {
  const Instant now = parts_.clock.instant();
  if (status.state == SandboxState::kRunning) {
    edit_record_best_effort([&](SandboxRecord& record) { record.last_active = now.service; });
  }
  meter_volumes();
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

void ManagedSandbox::meter_volumes() {
  for (const MountInfo& mount : volumes_.mounts()) {
    if (!mount.read_only) {
      parts_.volumes.meter(mount.volume_id);
    }
  }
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
  Usage usage = run ? usage_of_run(*run, shape().memory) : Usage();
  usage += parts_.ledger.total_of_sandbox(id_, run ? run->run_id : "", parts_.clock.instant());
  return price(usage, parts_.rates).total() >= *cap;
}

// A lease lasts for a grace period after the last time that the service could not be reached and,
// unless it is strict, after the client's last call, so that the client has a chance to renew.
ServiceTime ManagedSandbox::end_of(const Lease& lease) const {
  const ServiceTime used = uses_ > 0 ? parts_.clock.now() : last_use_.load();
  const ServiceTime outage = parts_.clock.last_outage();
  const ServiceTime grace_begins =
      record_.policy.has_strict_lease ? outage : std::max(used, outage);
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

// A use or an outage may put the end off, which the review at the alarm then finds.
std::optional<ServiceTime> ManagedSandbox::next_alarm() const {
  return record_.lease ? end_of(*record_.lease) : record_.kept_until();
}

std::vector<HousekeepingTask> ManagedSandbox::review() {
  // In this order, so that no change is missed.
  has_changed_ = false;
  const bool was_waking = is_waking_;
  const SandboxStatus status = sandbox_->status();
  note_crash(status);
  const bool is_running = status.state == SandboxState::kRunning;

  std::vector<HousekeepingTask> tasks;
  const auto add_if = [&](bool is_due, HousekeepingTask task) {
    if (is_due) {
      tasks.push_back(task);
    }
  };
  const std::scoped_lock lock(mutex_);
  const std::chrono::seconds interval =
      parts_.quotas.has_measured_limit(tenant_) ? kCloseMeteringInterval : kMeteringInterval;
  const bool is_stale = is_running && parts_.clock.now() - record_.last_active >= interval;
  add_if(lease_has_ended(), HousekeepingTask::kEndLease);
  add_if(!is_running && has_expired(), HousekeepingTask::kExpire);
  add_if(is_running && record_.policy.spending_cap, HousekeepingTask::kEnforceCap);
  add_if(is_running && parts_.quotas.is_past_measured_limit(tenant_),
         HousekeepingTask::kEnforceQuota);
  add_if(is_running && record_.policy.idle_pause.count() > 0, HousekeepingTask::kPauseIfIdle);
  add_if(needs_metering_ || is_stale, HousekeepingTask::kMeter);
  add_if(needs_compaction_ && status.state != SandboxState::kCrashed, HousekeepingTask::kCompact);
  add_if(!is_stored_, HousekeepingTask::kStoreRecord);
  add_if(status.needs_tending, HousekeepingTask::kTend);

  // A guest that reboots shows as running, but must ask for its quota again in before_wake().
  if (!was_waking && !has_changed_ && !(is_running && status.needs_tending)) {
    count_run(is_running);
  }
  if (tasks.empty() && !is_running && !was_waking &&
      record_.pause_reason != PauseReason::kHostMemory) {
    parts_.registry.rest(serial_, status.state, next_alarm());
  }
  return tasks;
}

void ManagedSandbox::perform(HousekeepingTask task) {
  switch (task) {
    case HousekeepingTask::kEndLease:
      end_lease_if_due();
      break;
    case HousekeepingTask::kExpire:
      // A wake moves last_active, so a sandbox that has just begun to wake is not stopped.
      stop_if(&ManagedSandbox::has_expired, "expired");
      break;
    case HousekeepingTask::kEnforceCap:
      if (has_reached_cap(sandbox_->status().run)) {
        pause_for(PauseReason::kSpendingCap);
      }
      break;
    case HousekeepingTask::kEnforceQuota:
      if (parts_.quotas.is_past_measured_limit(tenant_)) {
        pause_for(PauseReason::kQuota);
      }
      break;
    case HousekeepingTask::kPauseIfIdle: {
      const std::chrono::seconds idle_pause = record().policy.idle_pause;
      if (idle_pause.count() > 0 && sandbox_->pause_if_idle(idle_pause)) {
        note_pause(PauseReason::kIdle);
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
      note_change();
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

void ManagedSandbox::end_lease_if_due() {
  std::unique_lock lock(mutex_);
  if (!lease_has_ended()) {
    return;
  }
  const bool pauses = record_.name || record_.policy.pauses_at_lease_end;
  lock.unlock();
  if (!pauses) {
    stop_if(&ManagedSandbox::lease_has_ended, "lease_ended");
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
void ManagedSandbox::stop_if(bool (ManagedSandbox::*is_due)() const, std::string_view reason) {
  {
    const std::scoped_lock lock(mutex_);
    if (!stopping_ && !(this->*is_due)()) {
      return;
    }
    stopping_ = true;
  }
  stop_for(reason);
  log_event(reason);
}

}  // namespace hutch
