#pragma once

#include <vector>

#include "base/file_lock.h"
#include "hutch/home.h"
#include "sandbox/guest/control.h"
#include "sandbox/monitor/monitor.h"
#include "sandbox/store/store.h"

namespace hutch {

// Gives each mount a slot. Throws for a list that a guest could not mount.
std::vector<AttachedVolume> attach_volumes(const Store& store,
                                           const std::vector<VolumeMount>& mounts);

// Returns the volumes, each with its present modification time.
std::vector<AttachedVolume> stamp_volumes(const Store& store, std::vector<AttachedVolume> volumes);

// Makes the next restore drop the saved guest's mounts, and mount the volumes afresh.
void mark_volumes_stale(Manifest& manifest);

bool has_writable_volume(const Manifest& manifest);

// Takes a volume's flock: exclusive for a writer, and shared for a reader. Throws kVolumeInUse
// instead of waiting.
FileLock lock_volume(const Store& store, const VolumeMount& mount);

// How a guest gets from the volumes that it remembers to those that its sandbox has.
//
// A restored guest has cached parts of each volume that it had mounted. It may keep a mount only if
// the sandbox still has that volume and the volume has not changed, since the guest's writeback
// would otherwise corrupt it. In place of each other volume the guest gets a disk that fails all
// I/O. It drops that mount, and then mounts the sandbox's present volumes afresh.
class VolumePlan {
 public:
  // Locks the volumes, and replays the journal of each read-only one that needs it. Hold the store.
  VolumePlan(Home& home, const Manifest& manifest, const std::stop_token& stop);

  void add_remembered_disks(vmm::MachineSpec& spec) const;
  std::vector<VolumeSize> sizes_of_kept() const;
  void mount_the_rest(Monitor& monitor, GuestControl& guest) const;
  std::vector<FileLock> take_locks() { return std::move(locks_); }

 private:
  vmm::FileDiskSpec open_disk(const AttachedVolume& volume) const;

  const Store& store_;
  std::vector<FileLock> locks_;
  std::vector<AttachedVolume> kept_;
  std::vector<AttachedVolume> dropped_;
  // Those of `kept_` that are mounted below one of `dropped_`, and would go with it. So they are
  // unmounted first, and are in `added_` too.
  std::vector<AttachedVolume> nested_;
  std::vector<AttachedVolume> added_;
};

}  // namespace hutch
