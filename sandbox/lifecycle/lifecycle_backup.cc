// The part of Lifecycle that adds the sandbox to a backup.

#include "base/fail.h"
#include "sandbox/home_impl.h"
#include "sandbox/lifecycle/lifecycle.h"
#include "sandbox/lifecycle/volumes.h"
#include "sandbox/store/backup.h"

namespace hutch {

void Lifecycle::back_up(Backup& backup) {
  Store& store = home_->impl().store();
  const FileLock hold = store.hold();
  const auto copy_volumes = [&] {
    for (const AttachedVolume& volume : manifest_.volumes) {
      if (!volume.mount.read_only && !backup.add_volume(volume.mount.volume_id)) {
        fail(ErrorCode::kVolumeInUse, "another program is writing to volume {}",
             volume.mount.volume_id);
      }
    }
  };
  {
    const auto state_lock = take_turn(backup.stop());
    end_run_if_crashed();
    reread_damaged_manifest();
    if (status_.state == SandboxState::kCrashed) {
      copy_volumes();
      backup.add_sandbox(id_, files_.newest_disk(manifest_, backup.stop()));
      return;
    }
  }

  // A save stamps the volumes once the guest runs again, which is too late for the copies.
  std::optional<std::vector<AttachedVolume>> stamps;
  bool has_failed_to_wake = false;
  const auto while_still = [&] {
    copy_volumes();
    has_failed_to_wake = folder_.has_start_marker();
    if (monitor_) {
      stamps = stamp_volumes(store, manifest_.volumes);
    }
  };
  UnsyncedFiles unsynced(store);
  Manifest saved =
      save_and_run_on(unsynced, {.while_volumes_are_still = while_still}, backup.stop());
  if (stamps) {
    saved.machine.value().volumes = *stamps;
  } else if (has_failed_to_wake) {
    mark_volumes_stale(saved);
  }
  backup.add_sandbox(id_, std::move(saved));
}

}  // namespace hutch
