#include "sandbox/lifecycle/volumes.h"

#include <sys/file.h>

#include <algorithm>

#include "base/fail.h"
#include "base/text.h"
#include "sandbox/home_impl.h"
#include "sandbox/lifecycle/journal_replay.h"
#include "sandbox/lifecycle/start.h"
#include "vmm/x86/layout.h"

namespace hutch {
namespace {

static_assert(vmm::kFirstVolumeSlot + kMaxVolumes == vmm::kSlotCount);

Fd open_volume(const Store& store, const VolumeMount& mount) {
  const Path path = store.existing_path_of(Store::Kind::kVolume, mount.volume_id);
  return open_file(path, mount.read_only ? O_RDONLY : O_RDWR);
}

Path normal_path(const VolumeMount& mount) {
  return (Path(mount.path) / "").lexically_normal();
}

FileLock lock_for_reading(Home& home, const Manifest& reader, const VolumeMount& mount,
                          const std::stop_token& stop) {
  const Store& store = home.impl().store();
  // The replay locks the volume as a writer. Other readers wait on the folder's lock meanwhile,
  // instead of failing with kVolumeInUse.
  const FileLock one_at_a_time(store.folder_of(Store::Kind::kVolume), LOCK_EX, stop);
  if (needs_journal_replay(store.existing_path_of(Store::Kind::kVolume, mount.volume_id))) {
    replay_journal(home, reader, mount.volume_id, stop);
  }
  return lock_volume(store, mount);
}

void check_mount(const VolumeMount& mount, std::span<const AttachedVolume> earlier) {
  if (!mount.path.starts_with('/') || normal_path(mount) == "/") {
    fail(ErrorCode::kInvalidArgument, "a volume is mounted at an absolute path below /, not at {}",
         quote(mount.path));
  }
  for (const AttachedVolume& other : earlier) {
    if (other.mount.volume_id == mount.volume_id) {
      fail(ErrorCode::kInvalidArgument, "one volume cannot be mounted at both {} and {}",
           quote(other.mount.path), quote(mount.path));
    }
    if (normal_path(other.mount) == normal_path(mount)) {
      fail(ErrorCode::kInvalidArgument, "two volumes cannot both be mounted at {}",
           quote(mount.path));
    }
  }
}

}  // namespace

std::vector<AttachedVolume> attach_volumes(const Store& store,
                                           const std::vector<VolumeMount>& mounts) {
  if (mounts.size() > kMaxVolumes) {
    fail(ErrorCode::kLimitExceeded, "a sandbox has at most {} volumes, not {}", kMaxVolumes,
         mounts.size());
  }
  std::vector<AttachedVolume> volumes;
  for (const VolumeMount& mount : mounts) {
    check_mount(mount, volumes);
    const auto slot = static_cast<uint32_t>(vmm::kFirstVolumeSlot + volumes.size());
    volumes.push_back({.slot = slot, .mount = mount});
  }
  return stamp_volumes(store, std::move(volumes));
}

std::vector<AttachedVolume> stamp_volumes(const Store& store, std::vector<AttachedVolume> volumes) {
  for (AttachedVolume& volume : volumes) {
    volume.changed_ns = modification_time_ns(open_volume(store, volume.mount).get());
  }
  return volumes;
}

void mark_volumes_stale(Manifest& manifest) {
  if (manifest.machine) {
    for (AttachedVolume& volume : manifest.machine->volumes) {
      volume.changed_ns = 0;
    }
  }
}

bool has_writable_volume(const Manifest& manifest) {
  return std::ranges::any_of(manifest.volumes,
                             [](const AttachedVolume& volume) { return !volume.mount.read_only; });
}

FileLock lock_volume(const Store& store, const VolumeMount& mount) {
  FileLock lock(store.existing_path_of(Store::Kind::kVolume, mount.volume_id),
                (mount.read_only ? LOCK_SH : LOCK_EX) | LOCK_NB);
  if (!lock) {
    fail(ErrorCode::kVolumeInUse,
         "volume {} is in use by a running sandbox, and has one writer or any number of readers",
         mount.volume_id);
  }
  return lock;
}

VolumePlan::VolumePlan(Home& home, const Manifest& manifest, const std::stop_token& stop)
    : store_(home.impl().store()) {
  if (manifest.machine) {
    dropped_ = manifest.machine->volumes;
  }
  for (const AttachedVolume& volume : manifest.volumes) {
    locks_.push_back(volume.mount.read_only ? lock_for_reading(home, manifest, volume.mount, stop)
                                            : lock_volume(store_, volume.mount));
  }
  for (const AttachedVolume& volume : stamp_volumes(store_, manifest.volumes)) {
    const bool remembered = std::erase(dropped_, volume) > 0;
    (remembered ? kept_ : added_).push_back(volume);
  }
  for (const AttachedVolume& volume : kept_) {
    const auto is_above = [&](const AttachedVolume& other) {
      return normal_path(volume.mount).native().starts_with(normal_path(other.mount).native());
    };
    if (std::ranges::any_of(dropped_, is_above)) {
      nested_.push_back(volume);
      added_.push_back(volume);
    }
  }
  // Sort by path, so that a volume inside another volume's folder is mounted after that volume.
  std::ranges::sort(added_, {}, [](const auto& volume) { return normal_path(volume.mount); });
}

vmm::FileDiskSpec VolumePlan::open_disk(const AttachedVolume& volume) const {
  return {
      .slot = volume.slot,
      .file = open_volume(store_, volume.mount),
      .read_only = volume.mount.read_only,
  };
}

void VolumePlan::add_remembered_disks(vmm::MachineSpec& spec) const {
  for (const AttachedVolume& volume : kept_) {
    spec.file_disks.push_back(open_disk(volume));
  }
  for (const AttachedVolume& volume : dropped_) {
    spec.file_disks.push_back({.slot = volume.slot});
  }
}

std::vector<VolumeSize> VolumePlan::sizes_of_kept() const {
  std::vector<VolumeSize> sizes;
  for (const AttachedVolume& volume : kept_) {
    if (!volume.mount.read_only) {
      sizes.push_back({volume.slot, file_size(open_volume(store_, volume.mount).get())});
    }
  }
  return sizes;
}

void VolumePlan::mount_the_rest(Monitor& monitor, GuestControl& guest) const {
  for (const AttachedVolume& volume : nested_) {
    guest.unmount(volume.slot, agent_deadline());
  }
  for (const AttachedVolume& volume : dropped_) {
    guest.abandon(volume.slot, agent_deadline());
  }
  for (const AttachedVolume& volume : added_) {
    monitor.plug_disk(open_disk(volume));
    guest.mount(
        {.slot = volume.slot, .path = volume.mount.path, .read_only = volume.mount.read_only},
        agent_deadline());
  }
}

}  // namespace hutch
