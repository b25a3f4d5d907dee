#include "service/fleet/managed_sandbox.h"

#include <algorithm>

#include "base/fail.h"
#include "base/linked_stop.h"
#include "base/text.h"
#include "sandbox/labels.h"
#include "sandbox/shape.h"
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

// As the API has them.
std::vector<std::string_view> names_of_changes(const UpdateRequest& request) {
  std::vector<std::string_view> names;
  if (!request.labels.empty()) {
    names.emplace_back("labels");
  }
  if (request.lease) {
    names.emplace_back("leaseSeconds");
  }
  for_each_policy_field([&](const auto& field) {
    if (request.policy.has(field.member)) {
      names.push_back(field.json_name);
    }
  });
  return names;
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
                                                             VolumeLocks::Claim volumes,
                                                             Quotas::Claim& admitted) {
  auto managed = std::make_shared<ManagedSandbox>(parts, record, std::move(sandbox),
                                                  std::move(volumes), admitted);
  parts.registry.add(record, managed);
  return managed;
}

ManagedSandbox::ManagedSandbox(FleetParts& parts, SandboxRecord record,
                               std::shared_ptr<Sandbox> sandbox, VolumeLocks::Claim volumes,
                               Quotas::Claim& admitted)
    : parts_(parts),
      id_(record.id),
      serial_(record.serial),
      name_(record.name),
      tenant_(record.tenant),
      environment_(sandbox->environment()),
      volumes_(std::move(volumes)),
      descriptors_(parts.home->impl().descriptors().claim_regardless(sandboxes_of(tenant_),
                                                                     kDescriptorsPerSandbox)),
      record_(std::move(record)),
      shape_(sandbox->shape()),
      quota_(parts.quotas, tenant_),
      run_quota_(parts.quotas, tenant_),
      stored_(record_),
      last_use_(parts.clock.now()),
      sandbox_(std::move(sandbox)) {
  volumes_.assign_to(id_);
  const bool is_running = sandbox_->status().state == SandboxState::kRunning;
  quota_.take(admitted, {{Resource::kSandboxes, 1}});
  run_quota_.take(admitted, is_running ? amounts_of_run(shape_) : Amounts());
  count_run(is_running);
  sandbox_->set_hooks({
      .before_wake = [this](const std::stop_token& stop) { return before_wake(stop); },
      .before_waiting =
          [this] {
            require_under_cap();
            parts_.quotas.check(tenant_);
          },
      .after_run = [this](const RunUsage& run) { after_run(run); },
      .on_command = [this](const Command& command) { note_command(command); },
      .on_file_change =
          [this](std::string_view action, const std::string& path) {
            record_event(EventType::kWrote, {{"action", std::string(action)}, {"path", path}});
          },
      .on_denial = [this](const network::Denial& denial) { note_denial(denial); },
  });
}

Shape ManagedSandbox::shape() const {
  const std::scoped_lock lock(mutex_);
  return shape_;
}

SandboxInfo ManagedSandbox::info() const {
  // Read the status before the record. A pause records its reason before it changes the state, so a
  // paused status is never paired with an earlier pause's reason.
  SandboxInfo info{.status = sandbox_->status(), .volumes = volumes_.mounts()};
  const std::scoped_lock lock(mutex_);
  info.shape = shape_;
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
  record_event(EventType::kChanged, {{"settings", join(names_of_changes(request), ", ")}});
}

void ManagedSandbox::resize(const ShapeRequest& request, const std::stop_token& stop) {
  const Use use(*this);
  const std::scoped_lock resize_lock(resize_mutex_);
  const std::scoped_lock pause_lock(pause_mutex_);
  const std::shared_ptr<void> allowed = allow_wake();
  const std::shared_ptr<void> kept = keep_quota();
  const Shape before = shape();
  const Shape wanted = checked_shape(request.over(before));
  std::unique_lock lock(mutex_);
  const std::stop_token pause_is_due = pause_is_due_.get_token();
  const Amounts more = quota_to_run(wanted);
  lock.unlock();
  if (wanted.cpus != before.cpus || wanted.memory != before.memory) {
    Quotas::Claim admitted(parts_.quotas, tenant_);
    admitted.add(more);
    const std::scoped_lock claim_lock(mutex_);
    run_quota_.take(admitted, more);
  }
  // A resize can fail after it has taken effect.
  const std::shared_ptr<void> catch_up(nullptr, [&](void*) {
    const Shape after = sandbox_->shape();
    if (const std::scoped_lock last_lock(mutex_); std::exchange(shape_, after) != after) {
      record_event(EventType::kChanged, {{"cpus", std::to_string(after.cpus)},
                                         {"memory", format_size(after.memory)},
                                         {"disk", format_size(after.disk)}});
    }
    note_new_layers();
  });
  const LinkedStop any_stop(stop, pause_is_due);
  sandbox_->resize(wanted, any_stop.token());
}

Amounts ManagedSandbox::quota_to_run(const Shape& shape) const {
  Amounts more = amounts_of_run(shape);
  for (auto& [resource, amount] : more) {
    amount = std::max(0.0, amount - run_quota_.of(resource));
  }
  return more;
}

std::shared_ptr<void> ManagedSandbox::keep_quota() {
  const std::scoped_lock lock(mutex_);
  ++quota_keepers_;
  return {nullptr, [this](void*) {
            const bool is_running = sandbox_->status().state == SandboxState::kRunning;
            const std::scoped_lock last_lock(mutex_);
            --quota_keepers_;
            count_run(is_running || is_waking_);
            note_change();
          }};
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
  std::unique_lock lock(mutex_);
  const std::stop_source is_due = pause_is_due_;
  lock.unlock();
  is_due.request_stop();
  const std::scoped_lock pause_lock(pause_mutex_);
  lock.lock();
  pause_is_due_ = {};
  lock.unlock();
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
    note_pause(reason);
  }
}

void ManagedSandbox::stop_for(std::string_view reason) {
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
    run_quota_.set({});
    // Of several calls that stop it at once, one finds the quota still claimed.
    if (quota_.of(Resource::kSandboxes) > 0) {
      record_event(EventType::kStopped, {{"reason", std::string(reason)}});
    }
    quota_.set({});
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

}  // namespace hutch
