#include "service/fleet/managed_sandbox.h"

#include <algorithm>

#include "base/fail.h"
#include "sandbox/labels.h"
#include "service/fleet/descriptors.h"
#include "service/fleet/parts.h"

namespace hutch {
namespace {

// One client's renewal never shortens what another was promised.
Lease extended(const std::optional<Lease>& lease, std::chrono::seconds term, ServiceTime now) {
  check_lease_term(term);
  return {.term = term, .ends = std::max(now + term, lease ? lease->ends : now)};
}

void apply_update(const UpdateRequest& request, SandboxRecord& record, ServiceTime now) {
  for (const auto& [key, value] : request.labels) {
    if (value) {
      record.labels[key] = *value;
    } else {
      record.labels.erase(key);
    }
  }
  request.policy.apply_to(record.policy);
  if (request.lease) {
    const std::optional<std::chrono::seconds> term = *request.lease;
    record.lease = term ? std::optional(extended(std::nullopt, *term, now)) : std::nullopt;
  }
  // A shorter retention, or the end of a lease, counts from now and deletes nothing at once.
  if (request.policy.has(&Policy::keep) || request.lease) {
    record.last_active = now;
  }
  check_labels(record.labels);
  check_policy(record.policy);
}

}  // namespace

ManagedSandbox::Use::~Use() {
  managed_.last_use_ = managed_.parts_.clock.now();
  --managed_.uses_;
  managed_.note_change();
}

std::shared_ptr<ManagedSandbox> ManagedSandbox::add_to_fleet(FleetParts& parts,
                                                             const SandboxRecord& record,
                                                             std::shared_ptr<Sandbox> sandbox,
                                                             VolumeLocks::Claim volumes) {
  auto managed =
      std::make_shared<ManagedSandbox>(parts, record, std::move(sandbox), std::move(volumes));
  parts.registry.add(record, managed);
  return managed;
}

ManagedSandbox::ManagedSandbox(FleetParts& parts, SandboxRecord record,
                               std::shared_ptr<Sandbox> sandbox, VolumeLocks::Claim volumes)
    : parts_(parts),
      id_(record.id),
      serial_(record.serial),
      tenant_(record.tenant),
      shape_(sandbox->shape()),
      volumes_(std::move(volumes)),
      descriptors_(parts.home->impl().descriptors().claim_regardless(sandboxes_of(tenant_),
                                                                     kDescriptorsPerSandbox)),
      record_(std::move(record)),
      stored_(record_),
      last_use_(parts.clock.now()),
      sandbox_(std::move(sandbox)) {
  volumes_.assign_to(id_);
  count_descriptors(sandbox_->status().state == SandboxState::kRunning);
  sandbox_->set_hooks({
      .before_wake = [this](const std::stop_token& stop) { return before_wake(stop); },
      .before_waiting = [this] { require_under_cap(); },
      .after_run = [this](const RunUsage& run) { after_run(run); },
  });
}

SandboxInfo ManagedSandbox::info() const {
  // Read the status before the record. A pause records its reason before it changes the state, so a
  // paused status is never paired with an earlier pause's reason.
  SandboxInfo info{.shape = shape_, .status = sandbox_->status(), .volumes = volumes_.mounts()};
  const std::scoped_lock lock(mutex_);
  info.record = record_;
  if (record_.lease) {
    info.lease = lease_info(*record_.lease);
  }
  const std::optional<ServiceTime> kept_until = record_.kept_until();
  const SandboxState state = info.status.state;
  if (kept_until && (state == SandboxState::kPaused || state == SandboxState::kCrashed)) {
    info.kept_until = parts_.clock.date_of(*kept_until);
  }
  return info;
}

SandboxRecord ManagedSandbox::record() const {
  const std::scoped_lock lock(mutex_);
  return record_;
}

bool ManagedSandbox::has_labels(const Labels& labels) const {
  const std::scoped_lock lock(mutex_);
  return std::ranges::includes(record_.labels, labels);
}

void ManagedSandbox::update(const UpdateRequest& request) {
  edit_record([&](SandboxRecord& record) { apply_update(request, record, parts_.clock.now()); });
  parts_.clock.save();
  // A cap restricts the sandbox, so damage to the write-ahead log must not be able to undo it.
  if (request.policy.has(&Policy::spending_cap)) {
    parts_.database.checkpoint();
  }
}

// A renewal holds even if the database cannot take it.
LeaseInfo ManagedSandbox::extend_lease(std::optional<std::chrono::seconds> term) {
  const Use use(*this);
  LeaseInfo info;
  bool has_longer_term = false;
  edit_record_best_effort([&](SandboxRecord& record) {
    require_alive();
    if (!record.lease) {
      fail(ErrorCode::kConflict,
           "sandbox {} has no lease to extend: it never took one, or a pause ended it", id_);
    }
    has_longer_term = term > record.lease->term;
    record.lease = extended(record.lease, term.value_or(record.lease->term), parts_.clock.now());
    info = lease_info(*record.lease);
  });
  // After a crash, recovery renews a lease by its stored term, so a longer term must be durable.
  if (has_longer_term) {
    try {
      parts_.clock.save();
    } catch (const Error& error) {
      log_event("record_failed", error.what(), LogLevel::kError);
    }
  }
  return info;
}

void ManagedSandbox::take_lease(std::chrono::seconds term) {
  edit_record_best_effort([&](SandboxRecord& record) {
    require_alive();
    record.lease = extended(record.lease, term, parts_.clock.now());
  });
}

void ManagedSandbox::pause() {
  const Use use(*this);
  const Metrics::Timer timer(parts_.metrics, Operation::kPause);
  const std::scoped_lock pause_lock(pause_mutex_);
  try {
    edit_record([&](SandboxRecord& record) {
      is_ending_lease_ = true;
      record.last_active = parts_.clock.now();
    });
    parts_.clock.save();
    pause_locked(PauseReason::kRequested);
  } catch (...) {
    edit_record_best_effort([&](SandboxRecord&) { is_ending_lease_ = false; });
    throw;
  }
  edit_record_best_effort([&](SandboxRecord& record) {
    is_ending_lease_ = false;
    record.lease.reset();
  });
}

void ManagedSandbox::wake(WakeMode mode, const std::stop_token& stop) {
  const Use use(*this);
  const std::shared_ptr<void> allowed = allow_wake();
  sandbox_->wake(mode, stop);
}

std::shared_ptr<void> ManagedSandbox::allow_wake() {
  ++allowed_wakes_;
  return {nullptr, [this](void*) { --allowed_wakes_; }};
}

void ManagedSandbox::pause_for(PauseReason reason) {
  const std::scoped_lock pause_lock(pause_mutex_);
  pause_locked(reason);
}

void ManagedSandbox::pause_locked(PauseReason reason) {
  const bool was_running = sandbox_->status().state == SandboxState::kRunning;
  // A sandbox that waits for memory wakes by itself. A new reason cancels that, except for a
  // shutdown, after which the sandbox should go on waiting.
  // Without auto_wake, a new reason also decides whether a call may wake it.
  const bool heeds_reason = waits_for_memory_since() || !record().policy.auto_wake;
  const bool has_new_reason = was_running || (heeds_reason && reason != PauseReason::kShutdown);
  edit_record_best_effort([&](SandboxRecord& record) {
    pausing_for_ = reason;
    record.pause_reason = has_new_reason ? reason : record.pause_reason;
  });
  try {
    // Pause even if the sandbox was not running, since a wake may be under way.
    sandbox_->pause(reason == PauseReason::kHostMemory ? PauseMode::kUrgent : PauseMode::kSynced);
  } catch (const Error&) {
    edit_record_best_effort([&](SandboxRecord& record) {
      pausing_for_.reset();
      record.pause_reason = PauseReason::kIdle;
    });
    throw;
  }
  const std::scoped_lock lock(mutex_);
  // after_run() has taken the reason if a run has ended.
  if (!std::exchange(pausing_for_, std::nullopt)) {
    log_event("paused", std::string(pause_reason_name(reason)));
  }
}

void ManagedSandbox::stop() {
  const Metrics::Timer timer(parts_.metrics, Operation::kStop);
  asked_to_stop_.request_stop();
  const SandboxRecord last = record();
  // A concurrent get-or-create waits for this lock, and then makes a new sandbox.
  const NameLocks::Lock name_lock(parts_.name_locks, tenant_, last.name);
  sandbox_->stop();
  {
    const std::scoped_lock lock(mutex_);
    stopping_ = true;
    run_descriptors_ = {};
  }
  volumes_.release();
  parts_.registry.remove(last);
  parts_.has_garbage = true;
  log_event("stopped");
  try {
    parts_.database.transaction([&] {
      parts_.records.erase(id_);
      parts_.ledger.record_storage(id_, tenant_, 0, parts_.clock.instant());
    });
    meter_volumes();
  } catch (const Error& error) {
    // A stop is the remedy for a full disk, so it must not fail on one. The next start tidies up.
    log_event("record_failed", error.what(), LogLevel::kError);
  }
}

std::optional<std::string> ManagedSandbox::take_unreported_loss() {
  std::string loss = sandbox_->status().loss;
  const std::scoped_lock lock(mutex_);
  return std::exchange(reported_loss_, loss) == loss ? std::nullopt
                                                     : std::optional(std::move(loss));
}

void ManagedSandbox::edit_record(const Edit& edit) {
  const std::scoped_lock lock(mutex_);
  require_alive();
  SandboxRecord changed = record_;
  edit(changed);
  store(changed);
  if (changed.labels != record_.labels) {
    parts_.registry.update_labels(changed);
  }
  record_ = std::move(changed);
  note_change();
}

void ManagedSandbox::edit_record_best_effort(const Edit& edit) {
  const std::scoped_lock lock(mutex_);
  edit(record_);
  note_change();
  try {
    store(record_);
  } catch (const Error& error) {
    if (std::exchange(is_stored_, false)) {
      log_event("record_failed", error.what(), LogLevel::kError);
    }
  }
}

void ManagedSandbox::store_record() {
  const std::scoped_lock lock(mutex_);
  store(record_);
}

void ManagedSandbox::store(SandboxRecord record) {
  if (is_ending_lease_) {
    record.lease.reset();
  }
  if (record != stored_) {
    parts_.records.update(stored_, record);
    stored_ = std::move(record);
  }
  is_stored_ = true;
}

void ManagedSandbox::note_change() {
  if (!has_changed_.exchange(true)) {
    parts_.registry.watch(serial_);
  }
}

void ManagedSandbox::require_alive() const {
  if (stopping_) {
    fail(ErrorCode::kSandboxStopped, "sandbox {} has stopped: create another", id_);
  }
}

void ManagedSandbox::log_event(std::string_view event, const std::string& reason,
                               LogLevel level) const {
  parts_.metrics.count(event);
  if (reason.empty()) {
    parts_.log(level, event, {{"sandbox", id_}});
  } else {
    parts_.log(level, event, {{"sandbox", id_}, {"reason", reason}});
  }
}

}  // namespace hutch
