// The part of Lifecycle that saves a sandbox, or ends it.

#include "base/fail.h"
#include "sandbox/lifecycle/checkpoint.h"
#include "sandbox/lifecycle/lifecycle.h"
#include "sandbox/lifecycle/start.h"
#include "sandbox/lifecycle/volumes.h"
#include "sandbox/store/compaction.h"

namespace hutch {
namespace {

// What the guest has not synced by then is saved with its memory.
constexpr auto kSyncPatience = std::chrono::seconds(10);

// What it has not written to a volume by then is lost, as in a power cut.
constexpr auto kUnmountPatience = std::chrono::minutes(1);

}  // namespace

void Lifecycle::pause() {
  const std::lock_guard turn(turns_);
  require_alive();
  if (status_.state == SandboxState::kRunning) {
    pause_now();
  }
}

bool Lifecycle::pause_if_idle(Clock::duration idle_time) {
  const std::unique_lock turn(turns_, std::try_to_lock);
  if (!turn) {
    return false;
  }
  notice_crash();
  activity_->note_traffic(traffic());
  if (!monitor_ || activity_->idle_time(monitor_->process().usage().cpu_time) < idle_time) {
    return false;
  }
  pause_now();
  return true;
}

void Lifecycle::pause_now() {
  const Fd hold = home_->store().hold();
  // A guest with no open streams needs no reset of its vsock when it wakes.
  close_idle_streams();
  freeze_and_save(/*runs_on=*/false);
  end_run(SandboxState::kPaused);
  folder_.tidy(std::nullopt);
}

Manifest Lifecycle::checkpoint() {
  const std::lock_guard turn(turns_);
  require_alive();
  if (status_.state == SandboxState::kPaused) {
    return read_manifest(folder_.manifest());
  }
  Fd scratch = freeze_and_save(/*runs_on=*/true);
  try {
    rebase_machine(home_->store(), *monitor_, manifest_, std::move(scratch));
    monitor_->thaw();
  } catch (const Error& error) {
    end_run(SandboxState::kCrashed, error.what());
    require_alive();
  }
  folder_.tidy(manifest_.generation);
  return manifest_;
}

Fd Lifecycle::freeze_and_save(bool runs_on) {
  ask_guest_to_sync();
  try {
    monitor_->freeze();
    Manifest saved =
        save_machine(home_->store(), *monitor_, manifest_, folder_.scratch(manifest_.generation));
    // The manifest makes the change. With no scratch file for it, the sandbox is then paused.
    ::unlink(folder_.scratch(saved.generation).c_str());
    Fd scratch = runs_on ? make_scratch(folder_.scratch(saved.generation)) : Fd();
    write_manifest(folder_.manifest(), saved, Durability::kSynced);
    sync_directory(folder_.path().parent_path());

    const uint64_t written = bytes_added(manifest_, saved);
    set_manifest(std::move(saved));
    const std::lock_guard lock(mutex_);
    status_.last_snapshot_bytes = written;
    return scratch;
  } catch (const Error& error) {
    thaw_after_failure();
    fail(error.code(), "cannot save sandbox {}, which runs on: {}", id_, error.what());
  }
}

void Lifecycle::thaw_after_failure() {
  try {
    monitor_->thaw();
  } catch (const Error& error) {
    end_run(SandboxState::kCrashed, error.what());
    require_alive();
  }
}

// So that the disk alone is whole, should the memory ever be of no use.
void Lifecycle::ask_guest_to_sync() {
  try {
    GuestControl(monitor_->connect_to_agent()).sync(Clock::now() + kSyncPatience);
  } catch (const Error& error) {
    home_->options().log(LogLevel::kWarning, "guest_did_not_sync",
                         {{"sandbox", id_}, {"error", error.what()}});
  }
}

void Lifecycle::release_volumes() {
  if (!monitor_ || !has_writable_volume(manifest_)) {
    return;
  }
  const Deadline deadline = Clock::now() + kUnmountPatience;
  try {
    GuestControl guest(monitor_->connect_to_agent());
    for (const AttachedVolume& volume : manifest_.volumes) {
      guest.unmount(volume.slot, deadline);
    }
  } catch (const Error& error) {
    home_->options().log(LogLevel::kWarning, "guest_did_not_unmount",
                         {{"sandbox", id_}, {"error", error.what()}});
  }
  // No write of this guest's may reach a volume once another has it.
  monitor_->process().usage();
  monitor_->process().kill();
  monitor_->process().has_ended(Clock::now() + kUnmountPatience);
}

void Lifecycle::stop() {
  const std::lock_guard turn(turns_);
  if (status_.state == SandboxState::kStopped) {
    return;
  }
  release_volumes();
  end_run(SandboxState::kStopped);
  // First, so that what an interrupted stop leaves can never wake.
  ::unlink(folder_.manifest().c_str());
  std::filesystem::remove_all(folder_.path());
}

void Lifecycle::verify() {
  Store& store = home_->store();
  const Fd hold = store.hold();
  store.verify_all(
      read_manifest(store.existing_path_of(Store::Kind::kSandbox, id_) / kManifestName));
}

void Lifecycle::compact() {
  const Manifest before = manifest();
  const std::vector<StoredFile> memory = before.machine.value_or(SavedMachine{}).memory;
  if (memory.size() <= kTidyDepth && before.disk.size() <= kTidyDepth) {
    return;
  }
  Store& store = home_->store();
  const Fd hold = store.hold();
  if (manifest().generation != before.generation) {
    return;
  }
  const std::optional<Merge> memory_merge = merge_top(store, memory, kTidyDepth);
  const std::optional<Merge> disk_merge = merge_top(store, before.disk, kTidyDepth);

  // The contents are the same, so the generation is too, and a running monitor need not be told.
  const std::lock_guard turn(turns_);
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
  write_manifest(folder_.manifest(), after, Durability::kSynced);
  set_manifest(std::move(after));
}

}  // namespace hutch
