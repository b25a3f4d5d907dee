// The part of Node that does what the service asks.

#include "base/fail.h"
#include "network/hub.h"
#include "network/policy/denial_log.h"
#include "network/secrets/secret_store.h"
#include "sandbox/home_impl.h"
#include "service/cluster/cpu_class.h"
#include "service/cluster/node.h"

namespace hutch::cluster {

void Node::require_valid_lease() const {
  if (!lease_.is_valid()) {
    fail(ErrorCode::kUnavailable, "its node cannot reach the store {}", options_.config.store.url);
  }
}

std::unique_lock<FifoMutex> Node::lock_for_request() {
  std::unique_lock state_lock(state_change_);
  if (is_leaving_ || is_handing_over_ || must_resume_) {
    fail(ErrorCode::kDisconnected, "sandbox {} is leaving its node", sandbox_.id());
  }
  require_valid_lease();
  return state_lock;
}

void Node::store_secrets(const Secrets& secrets) const {
  for (const Secrets::Entry& entry : secrets.entries) {
    home_->impl().hub().secrets().set_sealed(secrets.scope, entry.key, entry.sealed);
  }
}

Report Node::report(const Secrets& secrets) {
  store_secrets(secrets);
  const SandboxStatus status = sandbox_.status();
  const RunUsage run = status.run.value_or(RunUsage());
  const SandboxFootprint footprint = sandbox_.footprint();
  return {
      .state = status.state,
      .reason = status.reason,
      .is_fenced = !lease_.is_valid() || must_resume_,
      .run_id = run.run_id,
      .started = run.started.time_since_epoch().count(),
      .duration = run.duration.count(),
      .cpu_time = run.cpu_time.count(),
      .traffic = run.traffic_so_far,
      .stored_bytes = status.stored_bytes,
      .last_snapshot_bytes = status.last_snapshot_bytes,
      .private_memory = footprint.private_memory,
      .page_faults = footprint.page_faults,
  };
}

Health Node::health() {
  return {.holder = lease_.holder(),
          .loss = sandbox_.status().loss,
          .incarnation = sandbox_.incarnation(),
          .is_stalled = sandbox_.is_stalled()};
}

void Node::note_denial(const network::Denial& denial) {
  const std::lock_guard lock(denials_mutex_);
  if (denials_.size() < network::DenialLog::kCapacity) {
    denials_.push_back(DenialEntry::of(denial));
  }
}

Denials Node::take_denials() {
  const std::lock_guard lock(denials_mutex_);
  return std::exchange(denials_, {});
}

Fd Node::connect_to_agent(const std::stop_token& stop) {
  const auto state_lock = lock_for_request();
  return sandbox_.connect(GuestLink::IfPaused::kWake, stop);
}

void Node::begin_use() {
  const auto state_lock = lock_for_request();
  sandbox_.begin_use();
}

bool Node::pause(bool only_if_idle) {
  const auto state_lock = lock_for_request();
  Manifest saved;
  try {
    // Fails before the guest is disturbed, if the store cannot be reached.
    lease_.renew();
    if (!only_if_idle) {
      sandbox_.pause(PauseMode::kSynced, {});
    } else if (!sandbox_.pause_if_idle({}, {})) {
      return false;
    }
    saved = push_layers();
  } catch (const Error& error) {
    if (sandbox_.status().state == SandboxState::kCrashed) {
      throw;
    }
    sandbox_.wake(WakeMode::kResume, {});
    fail(error.code(), "cannot pause sandbox {}, which runs on: {}", sandbox_.id(), error.what());
  }
  try {
    publish(saved, [](Record& record) {
      clear_holder(record);
      record.job.clear();
    });
  } catch (const Error& error) {
    must_resume_ = true;
    fail(error.code(), "cannot pause sandbox {}, which goes on once the store is back: {}",
         sandbox_.id(), error.what());
  }
  is_leaving_ = true;
  return true;
}

// After a pause that could not be published. If the write did reach the store, the record no longer
// names this holder, so the renewal loses the lease and the guest never runs here again.
void Node::resume() {
  lease_.renew();
  sandbox_.wake(WakeMode::kResume, {});
  must_resume_ = false;
}

Manifest Node::save() {
  const auto state_lock = lock_for_request();
  {
    const FileLock hold = home_->impl().store().hold();
    sandbox_.save({});
  }
  Manifest saved = push_layers();
  publish(saved, [](Record&) {});
  return saved;
}

void Node::wake(WakeMode mode) {
  const auto state_lock = lock_for_request();
  sandbox_.wake(mode, {});
}

Manifest Node::newest_disk() {
  const auto state_lock = lock_for_request();
  const FileLock hold = home_->impl().store().hold();
  return push(sandbox_.newest_disk());
}

void Node::set_network(const network::Settings& settings, const Secrets& secrets) {
  const auto state_lock = lock_for_request();
  store_secrets(secrets);
  const network::Settings before = sandbox_.network().settings;
  sandbox_.change_network([&](network::Settings& present) { present = settings; }, {});
  try {
    lease_.update([&](Record& record) { record.manifest.network = sandbox_.manifest().network; });
  } catch (const Error&) {
    // The next node would not know of the change.
    sandbox_.change_network([&](network::Settings& present) { present = before; }, {});
    throw;
  }
}

Manifest Node::push_layers() {
  sandbox_.compact({});
  const FileLock hold = home_->impl().store().hold();
  return push(sandbox_.manifest());
}

Manifest Node::push(Manifest manifest) const {
  if (!manifest.machine) {
    manifest.cpu_class.clear();
  } else if (manifest.cpu_class.empty()) {
    manifest.cpu_class = host_cpu_class(options_.config.cpu_level);
  }
  log(LogLevel::kInfo, "pushed",
      std::to_string(layer_store_.push(home_->impl().store(), manifest)));
  return manifest;
}

void Node::publish(const Manifest& manifest, const Records::Edit& edit) {
  lease_.update([&](Record& record) {
    record.manifest = manifest;
    record.saved = std::chrono::system_clock::now();
    edit(record);
  });
}

}  // namespace hutch::cluster
