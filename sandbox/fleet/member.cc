#include "sandbox/fleet/member.h"

#include <algorithm>

#include "base/fail.h"
#include "sandbox/fleet/checks.h"
#include "sandbox/fleet/parts.h"

namespace hutch {
namespace {

using std::chrono::system_clock;

// One client's renewal never shortens what another was promised.
Lease lengthened(const std::optional<Lease>& lease, std::chrono::seconds term) {
  check_lease_term(term);
  return {.term = term, .ends = std::max(system_clock::now() + term, lease ? lease->ends : Time())};
}

void apply_update(const UpdateRequest& request, SandboxRecord& record) {
  for (const auto& [key, value] : request.labels) {
    if (value) {
      record.labels[key] = *value;
    } else {
      record.labels.erase(key);
    }
  }
  Policy& policy = record.policy;
  policy.idle_pause = request.idle_pause.value_or(policy.idle_pause);
  policy.keep = request.keep.value_or(policy.keep);
  policy.spending_cap = request.spending_cap.value_or(policy.spending_cap);
  if (request.lease) {
    const std::optional<std::chrono::seconds> term = *request.lease;
    record.lease = term ? std::optional(lengthened(std::nullopt, *term)) : std::nullopt;
  }
  // A shorter retention, or the end of a lease, counts from now and deletes nothing at once.
  if (request.keep || request.lease) {
    record.last_active = system_clock::now();
  }
  check_labels(record.labels);
  check_policy(policy);
}

}  // namespace

std::shared_ptr<Member> Member::enrol(FleetParts& parts, const SandboxRecord& record,
                                      std::shared_ptr<Sandbox> sandbox,
                                      VolumeLocks::Claim volumes) {
  auto member = std::make_shared<Member>(parts, record, std::move(sandbox), std::move(volumes));
  parts.roster.add(record, member);
  return member;
}

Member::Member(FleetParts& parts, SandboxRecord record, std::shared_ptr<Sandbox> sandbox,
               VolumeLocks::Claim volumes)
    : parts_(parts),
      id_(record.id),
      owner_(record.owner),
      shape_(sandbox->shape()),
      volumes_(std::move(volumes)),
      record_(std::move(record)),
      sandbox_(std::move(sandbox)) {
  volumes_.assign_to(id_);
  sandbox_->set_hooks({
      .before_wake = [this] { before_wake(); },
      .before_waiting = [this] { require_budget(); },
      .after_run = [this](const RunUsage& run) { after_run(run); },
  });
}

SandboxInfo Member::info() const {
  // The status first: a pause's reason is in the record before the pause shows.
  SandboxInfo info{.shape = shape_, .status = sandbox_->status(), .volumes = volumes_.mounts()};
  info.record = record();
  if (info.status.state == SandboxState::kPaused || info.status.state == SandboxState::kCrashed) {
    info.kept_until = info.record.kept_until();
  }
  return info;
}

SandboxRecord Member::record() const {
  const std::scoped_lock lock(mutex_);
  return record_;
}

bool Member::has_labels(const Labels& labels) const {
  const std::scoped_lock lock(mutex_);
  return std::ranges::includes(record_.labels, labels);
}

void Member::update(const UpdateRequest& request) {
  change([&](SandboxRecord& record) { apply_update(request, record); });
  parts_.database.sync();
}

Lease Member::extend_lease(std::optional<std::chrono::seconds> term) {
  Lease lease;
  change([&](SandboxRecord& record) {
    if (!record.lease) {
      fail(ErrorCode::kConflict,
           "sandbox {} has no lease to extend: it never took one, or a pause ended it", id_);
    }
    lease = lengthened(record.lease, term.value_or(record.lease->term));
    record.lease = lease;
  });
  return lease;
}

void Member::take_lease(std::chrono::seconds term) {
  change([&](SandboxRecord& record) { record.lease = lengthened(record.lease, term); });
}

void Member::pause() {
  const Metrics::Timer timer(parts_.metrics, Operation::kPause);
  // The lease goes first, and durably: no crash may leave one that would stop a paused sandbox.
  const SandboxRecord before = change([](SandboxRecord& record) {
    record.lease.reset();
    record.last_active = system_clock::now();
  });
  try {
    parts_.database.sync();
    pause_for(PauseReason::kRequested);
  } catch (const Error&) {
    note([&](SandboxRecord& record) { record.lease = before.lease; });
    throw;
  }
}

void Member::pause_for(PauseReason reason) {
  const bool was_running = sandbox_->status().state == SandboxState::kRunning;
  if (was_running) {
    note([&](SandboxRecord& record) { record.pause_reason = reason; });
  }
  try {
    // One that does not run yet may be waking.
    sandbox_->pause();
  } catch (const Error&) {
    note([](SandboxRecord& record) { record.pause_reason = PauseReason::kIdle; });
    throw;
  }
  if (was_running) {
    report("paused", std::string(pause_reason_name(reason)));
  }
}

void Member::stop() {
  const Metrics::Timer timer(parts_.metrics, Operation::kStop);
  const SandboxRecord last = record();
  // A get-or-create that comes now waits, and makes a new sandbox.
  const NameLocks::Lock name_lock(parts_.name_locks, owner_, last.name);
  sandbox_->stop();
  {
    const std::scoped_lock lock(mutex_);
    stopping_ = true;
  }
  volumes_.release();
  parts_.roster.remove(last);
  parts_.has_garbage = true;
  report("stopped");
  try {
    parts_.database.transaction([&] {
      parts_.records.erase(id_);
      parts_.ledger.record_storage(id_, owner_, 0, system_clock::now());
    });
  } catch (const Error& error) {
    // A stop is the remedy for a full disk, so it must not fail on one. The next start tidies up.
    report("record_failed", error.what(), LogLevel::kError);
  }
}

// Returns the record as it was.
SandboxRecord Member::change(const Edit& edit) {
  const std::scoped_lock lock(mutex_);
  require_alive();
  SandboxRecord changed = record_;
  edit(changed);
  parts_.records.update(record_, changed);
  return std::exchange(record_, std::move(changed));
}

void Member::note(const Edit& edit) {
  const std::scoped_lock lock(mutex_);
  const SandboxRecord before = record_;
  edit(record_);
  try {
    if (record_ != before) {
      parts_.records.update(before, record_);
    }
  } catch (const Error& error) {
    report("record_failed", error.what(), LogLevel::kError);
  }
}

void Member::require_alive() const {
  if (stopping_) {
    fail(ErrorCode::kSandboxStopped, "sandbox {} has stopped: create another", id_);
  }
}

void Member::report(std::string_view event, const std::string& reason, LogLevel level) const {
  parts_.metrics.count(event);
  if (reason.empty()) {
    parts_.log(level, event, {{"sandbox", id_}});
  } else {
    parts_.log(level, event, {{"sandbox", id_}, {"reason", reason}});
  }
}

}  // namespace hutch
