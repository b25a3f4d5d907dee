// The part of Lifecycle that saves a sandbox, or ends it.

#include "base/fail.h"
#include "devices/block/io_ring.h"
#include "sandbox/home_impl.h"
#include "sandbox/lifecycle/lifecycle.h"
#include "sandbox/lifecycle/start.h"
#include "sandbox/lifecycle/volumes.h"
#include "sandbox/store/compaction.h"

namespace hutch {
namespace {

// What the guest has not synced by then is saved with its memory.
constexpr auto kSyncTimeout = std::chrono::seconds(10);

// What the guest has not written to a volume by then is lost, as in a power cut.
constexpr auto kUnmountTimeout = std::chrono::minutes(1);

}  // namespace

void Lifecycle::pause(PauseMode mode) {
  const std::lock_guard state_lock(state_change_);
  end_run_if_crashed();
  if (is_rebooting_) {
    salvage_now();
  }
  require_alive();
  if (status_.state == SandboxState::kRunning) {
    pause_now(mode);
  }
}

bool Lifecycle::pause_if_idle(Clock::duration idle_time) {
  const std::unique_lock state_lock(state_change_, std::try_to_lock);
  if (!state_lock) {
    return false;
  }
  end_run_if_crashed();
  activity_->note_traffic(traffic());
  if (!monitor_ || activity_->idle_time(monitor_->process().usage().cpu_time) < idle_time ||
      monitor_->process().is_stalled()) {
    return false;
  }
  pause_now(PauseMode::kSynced);
  return true;
}

void Lifecycle::pause_now(PauseMode mode) {
  const Fd hold = home_->impl().store().hold();
  // A guest with no open streams needs no reset of its vsock when it wakes.
  close_idle_streams();
  if (mode == PauseMode::kSynced || has_writable_volume(manifest_)) {
    ask_guest_to_sync();
  }
  const Commit commit = freeze_and_save(
      [&](const FrozenMachine& machine) { return files_.save(manifest_, machine); });
  end_run(SandboxState::kPaused);
  folder_.tidy(std::nullopt);
  commit.require_durable();
}

Manifest Lifecycle::save() {
  const std::lock_guard state_lock(state_change_);
  tend_now();
  require_alive();
  if (status_.state == SandboxState::kPaused) {
    return folder_.read_manifest();
  }
  ask_guest_to_sync();
  // The new layers are opened before the commit, so that running out of descriptors only fails the
  // save, and the guest keeps running.
  vmm::RebaseSpec layers;
  const Commit commit = freeze_and_save([&](const FrozenMachine& machine) {
    return files_.save_and_run_on(manifest_, machine, [&](const Manifest& next, Fd scratch) {
      layers = describe_rebase(home_->impl().store(), next, std::move(scratch));
    });
  });
  try {
    commit.require_durable();
    monitor_->rebase(manifest_.generation, layers);
  } catch (const Error& error) {
    // The save has all that the guest had, so any call wakes it from there.
    home_->options().log(LogLevel::kWarning, "paused_after_save",
                         {{"sandbox", id_}, {"error", error.what()}});
    end_run(SandboxState::kPaused);
    files_.cancel_run(manifest_);
    folder_.tidy(std::nullopt);
    commit.require_durable();
    return manifest_;
  }
  thaw();
  folder_.tidy(manifest_.generation);
  return manifest_;
}

Commit Lifecycle::freeze_and_save(const std::function<Commit(const FrozenMachine&)>& save) {
  try {
    monitor_->freeze();
    Commit commit = save(FrozenMachine::of(*monitor_, manifest_.shape));
    const uint64_t written = bytes_added(manifest_, commit.manifest);
    set_manifest(commit.manifest);
    const std::lock_guard lock(mutex_);
    status_.last_snapshot_bytes = written;
    return commit;
  } catch (const devices::SyncFailure& failure) {
    end_run_as_crashed(failure.what());
    require_alive();
    throw;
  } catch (const Error& error) {
    thaw();
    fail(error.code(), "cannot save sandbox {}, which runs on: {}", id_, error.what());
  } catch (...) {
    thaw();
    throw;
  }
}

void Lifecycle::thaw() {
  try {
    monitor_->thaw();
  } catch (const Error& error) {
    end_run_as_crashed(error.what());
    require_alive();
  }
}

// A synced disk is complete without the memory, so a cold wake loses no file.
void Lifecycle::ask_guest_to_sync() {
  if (is_stalled()) {
    return;  // The host's disk is full, which the freeze will report.
  }
  try {
    GuestControl(monitor_->connect_to_agent()).sync(Clock::now() + kSyncTimeout);
  } catch (const Error& error) {
    home_->options().log(LogLevel::kWarning, "guest_did_not_sync",
                         {{"sandbox", id_}, {"error", error.what()}});
  }
}

void Lifecycle::release_volumes() {
  if (!monitor_ || !has_writable_volume(manifest_)) {
    return;
  }
  const Deadline deadline = Clock::now() + kUnmountTimeout;
  try {
    GuestControl guest(monitor_->connect_to_agent());
    for (const AttachedVolume& volume : manifest_.volumes) {
      guest.unmount(volume.slot, deadline);
    }
  } catch (const Error& error) {
    home_->options().log(LogLevel::kWarning, "guest_did_not_unmount",
                         {{"sandbox", id_}, {"error", error.what()}});
  }
  // Wait for the monitor to end, so that none of its writes reaches a volume that another sandbox
  // has by then. usage() takes a last sample while the monitor lives.
  monitor_->process().usage();
  monitor_->process().kill();
  monitor_->process().has_ended(Clock::now() + kUnmountTimeout);
}

void Lifecycle::stop() {
  const std::lock_guard state_lock(state_change_);
  release_volumes();
  end_run(SandboxState::kStopped);
  files_.remove();
}

void Lifecycle::verify() {
  Store& store = home_->impl().store();
  const Fd hold = store.hold();
  store.verify_all(RunFolder(store.existing_path_of(Store::Kind::kSandbox, id_)).read_manifest());
}

void Lifecycle::compact() {
  const Manifest before = manifest();
  const std::vector<StoredFile> memory = before.machine.value_or(SavedMachine{}).memory;
  if (memory.size() <= kCompactionDepth && before.disk.size() <= kCompactionDepth) {
    return;
  }
  Store& store = home_->impl().store();
  const Fd hold = store.hold();
  if (manifest().generation != before.generation) {
    return;
  }
  const std::optional<Merge> memory_merge = merge_top(store, memory, kCompactionDepth);
  const std::optional<Merge> disk_merge = merge_top(store, before.disk, kCompactionDepth);

  // A merge keeps the contents, so the generation stays, and a running monitor need not be told.
  const std::lock_guard state_lock(state_change_);
  if (status_.state == SandboxState::kStopped) {
    return;
  }
  Manifest after = manifest_;
  if (memory_merge && after.machine) {
    memory_merge->apply_to(after.machine->memory);
  }
  if (disk_merge) {
    disk_merge->apply_to(after.disk);
  }
  const Commit commit = files_.update(after);
  set_manifest(commit.manifest);
  commit.require_durable();
}

}  // namespace hutch
