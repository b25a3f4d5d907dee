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

// With the modification time that each has now.
std::vector<AttachedVolume> stamp_volumes(const Store& store, std::vector<AttachedVolume> volumes);

// Makes the saved machine forget what it knew of its volumes' contents.
void mark_volumes_stale(Manifest& manifest);

bool has_writable_volume(const Manifest& manifest);

// One guest that writes, or any number that read, in whatever processes. Throws kVolumeInUse.
FileLock lock_volume(const Store& store, const VolumeMount& mount);

// How a guest gets from the volumes that it remembers to those that its sandbox has.
//
// A restored guest has cached parts of each volume that it had mounted. It may go on with one only
// if that volume is still its own and has not changed. Any other would be corrupted by what the
// guest writes back, so it gets a dead disk in that slot, drops the mount, and mounts afresh.
class VolumePlan {
 public:
  // Locks the volumes, and makes those that are to be read fit for that. Hold the store.
  VolumePlan(Home& home, const Manifest& manifest);

  void add_remembered_disks(vmm::MachineSpec& spec) const;
  void mount_the_rest(Monitor& monitor, GuestControl& guest) const;
  std::vector<FileLock> take_locks() { return std::move(locks_); }

 private:
  vmm::FileDiskSpec open_disk(const AttachedVolume& volume) const;

  const Store& store_;
  std::vector<FileLock> locks_;
  std::vector<AttachedVolume> kept_;
  std::vector<AttachedVolume> dropped_;
  std::vector<AttachedVolume> added_;
};

}  // namespace hutch
