// The part of Lifecycle that brings a sandbox to run.

#include "base/fail.h"
#include "network/gateway.h"
#include "sandbox/home_impl.h"
#include "sandbox/lifecycle/lifecycle.h"
#include "sandbox/lifecycle/start.h"
#include "sandbox/lifecycle/volumes.h"
#include "sandbox/monitor/launcher.h"

namespace hutch {
namespace {

// Most sandboxes that are made for one command are gone by then, and so are never synced.
constexpr auto kDelayOfFirstSync = std::chrono::seconds(1);

}  // namespace

void Lifecycle::start_and_commit(
    const std::function<Commit(const SandboxFiles::Start&)>& change_files,
    const std::stop_token& stop, bool may_record) {
  bool records = false;
  StartedMachine started;
  std::optional<Commit> commit;
  const std::chrono::nanoseconds offset = date_offset();
  keep_console();
  try {
    commit = change_files([&](const Manifest& manifest, Scratch scratch) {
      const std::optional<SavedMachine>& machine = manifest.machine;
      records = may_record && machine && !machine->is_template() && !machine->own_working_set;
      started = start_machine(
          *home_, folder_, manifest, std::move(scratch),
          {.lifetime = manifest.identity.is_ephemeral ? MonitorLifetime::kTiedToSupervisor
                                                      : home_->options().monitor_lifetime,
           .gateway = open_gateway(manifest),
           .tap = home_->impl().tap(),
           .recording = records ? vmm::Recording::kWhileWorking : vmm::Recording::kNone,
           .stop = stop,
           .abort = stopping_.get_token()});
    });
  } catch (...) {
    if (started.monitor) {
      started.monitor->process().kill();
    }
    disconnect();
    throw;
  }
  set_manifest(commit->manifest);
  if (const auto connections = connections_.lock()) {
    connections->set_version(started.agent_version);
    connections->add(std::move(started.agent_stream));
  }
  volume_locks_ = std::move(started.volume_locks);
  begin_run(std::move(started.monitor), started.times, offset);
  {
    const std::lock_guard lock(mutex_);
    records_working_set_ = records;
  }
  folder_.tidy(manifest_.generation);
  commit->require_durable();
}

void Lifecycle::start(const Manifest& manifest, const ForkParent* parent,
                      const std::stop_token& stop) {
  const auto state_lock = state_change_.take(stop);
  if (parent == nullptr) {
    // The sandbox has nothing to lose until its guest flushes.
    start_and_commit([&](const auto& start) { return files_.create(manifest, start); }, stop);
    home_->impl().launcher().background().run_after(
        kDelayOfFirstSync, [folder = folder_] { folder.sync_first_manifest(); });
    return;
  }
  const auto* const local_parent = dynamic_cast<const Lifecycle*>(&parent->runner);
  if (local_parent != nullptr && manifest.network) {
    std::unique_lock lock(local_parent->mutex_);
    const std::shared_ptr<network::Gateway> original = local_parent->gateway_;
    lock.unlock();
    if (original) {
      open_gateway(manifest)->inherit_names(*original);
    }
  }
  // A copy is synced at once, since it may soon be the only copy of its parent's work. It records
  // no working set, which would cost each of many copies a commit.
  start_and_commit(
      [&](const auto& start) { return files_.create_copy(manifest, parent->unsynced, start); },
      stop, false);
}

void Lifecycle::wake(WakeMode mode, const std::stop_token& stop) {
  // A cold wake may work where a resume has failed.
  const auto state_lock = mode == WakeMode::kResume ? take_turn_to_wake(stop) : take_turn(stop);
  end_run_if_crashed();
  reread_damaged_manifest();
  if (status_.state != SandboxState::kRunning) {
    wake_now(mode, stop);
  }
}

void Lifecycle::wake_now(WakeMode mode, const std::stop_token& stop) try {
  const std::shared_ptr<void> admission = admit_wake(hooks_, stop);
  resume_or_boot(mode, stop);
} catch (const Error& error) {
  require_not_stopped();
  // These two are no verdict on the wake, but on its caller.
  if (error.code() != ErrorCode::kCancelled && error.code() != ErrorCode::kPermissionDenied) {
    wake_failure_ = std::current_exception();
    ++failed_wakes_;
  }
  throw;
}

void Lifecycle::resume_or_boot(WakeMode mode, const std::stop_token& stop) {
  try {
    const FileLock hold = home_->impl().store().hold();
    // A cold wake uses the manifest in memory, so that it works even if the file has been damaged.
    if (mode == WakeMode::kResume) {
      set_manifest(folder_.read_manifest());
    }
    const bool has_crashed = files_.has_run(manifest_);
    if (mode == WakeMode::kResume && manifest_.machine && !has_crashed) {
      start_and_commit([&](const auto& start) { return files_.resume(manifest_, start); }, stop);
      return;
    }
    mode = WakeMode::kCold;
    if (!has_crashed) {
      ++incarnation_;  // After a crash, end_run_as_crashed() has done this.
    }
    const std::string reason = status_.reason;
    start_and_commit([&](const auto& start) { return files_.boot(manifest_, start, stop); }, stop);
    if (has_crashed) {
      note_loss(reason);
    }
  } catch (const Error& error) {
    fail_to_wake(error, mode);
  }
}

void Lifecycle::require_save_to_return_to() const {
  if (status_.state == SandboxState::kRunning) {
    fail(ErrorCode::kConflict,
         "sandbox {} is running, and only one that has crashed returns to its last save; roll it "
         "back to a snapshot instead",
         id_);
  }
  if (!manifest_.machine || !manifest_.saved_by_itself) {
    fail(ErrorCode::kConflict,
         "sandbox {0} has no pause, fork or snapshot to return to since it was last started. "
         "`hutch wake {0}` boots it with the files that it had synced",
         id_);
  }
}

Manifest Lifecycle::newest_disk() {
  const std::lock_guard state_lock(state_change_);
  end_run_if_crashed();
  require_save_to_return_to();
  return files_.newest_disk(manifest_);
}

bool Lifecycle::wake_at_last_save(const std::string& snapshot_id, const std::stop_token& stop) {
  const auto state_lock = take_turn(stop);
  end_run_if_crashed();
  const FileLock hold = home_->impl().store().hold();
  set_manifest(folder_.read_manifest());
  if (status_.state != SandboxState::kRunning && !files_.has_run(manifest_)) {
    wake_now(WakeMode::kResume, stop);
    return false;
  }
  require_save_to_return_to();
  const std::shared_ptr<void> admission = admit_wake(hooks_, stop);
  try {
    start_and_commit(
        [&](const auto& start) {
          return files_.return_to_last_save(manifest_, snapshot_id, start, stop);
        },
        stop);
  } catch (const Error& error) {
    fail_to_wake(error, WakeMode::kResume);
  }
  return true;
}

void Lifecycle::roll_back(const std::string& snapshot_id, const std::stop_token& stop) {
  const auto save_lock = saving_.take(stop);
  const auto state_lock = take_turn(stop);
  end_run_if_crashed();
  Store& store = home_->impl().store();
  const FileLock hold = store.hold();
  reread_damaged_manifest();
  Manifest manifest = rolled_back(snapshot_id);
  // Check the snapshot's files now, while the running guest can still be kept.
  for (const StoredFile* file : manifest.files()) {
    store.open(*file, stop);
  }

  const bool was_running = status_.state == SandboxState::kRunning;
  const std::shared_ptr<void> admission = was_running ? nullptr : admit_wake(hooks_, stop);
  if (was_running) {
    keep_console();
    release_volumes();
    // status() keeps showing the sandbox as running during the rollback.
    end_run(SandboxState::kRunning);
  }
  ++incarnation_;
  try {
    start_and_commit([&](const auto& start) { return files_.replace(manifest, start); }, {});
  } catch (...) {
    if (was_running && !monitor_) {
      end_run(SandboxState::kCrashed, "a rollback did not finish");
    }
    throw;
  }
}

}  // namespace hutch
