#include "guest-agent/machine/volumes.h"

#include <linux/fs.h>
#include <sys/ioctl.h>
#include <sys/mount.h>
#include <sys/stat.h>

#include <algorithm>

#include "base/fail.h"
#include "base/size.h"
#include "base/text.h"
#include "guest-agent/files/paths.h"

namespace hutch::agent {
namespace {

using std::filesystem::directory_iterator;

const Path kDriver = "/sys/bus/platform/drivers/virtio-mmio";

// From <linux/ext4.h>, which Linux 6.1's headers lack.
constexpr unsigned long kShutDown = _IOR('X', 125, uint32_t);
constexpr uint32_t kFlushFirst = 0;
constexpr uint32_t kWriteNothing = 2;

// The kernel names a device from the device tree ADDRESS.NODE. The addresses are those of
// vmm/x86/layout.h.
std::string device_name(uint32_t slot) {
  constexpr uint64_t kFirstAddress = 0xd0000000;
  return fmt::format("{:x}.virtio", kFirstAddress + slot * 4 * kKiB);
}

void unbind(uint32_t slot) {
  if (::access((kDriver / device_name(slot)).c_str(), F_OK) == 0) {
    write_file(kDriver / "unbind", device_name(slot));
  }
}

// Returns the disk's node in /dev. virtio-mmio has no hot-plug, so the driver is unbound and bound
// again to make it probe the slot.
Path bind(uint32_t slot) {
  unbind(slot);
  write_file(kDriver / "bind", device_name(slot));
  for (const auto& entry : directory_iterator(kDriver / device_name(slot))) {
    std::error_code not_a_disk;
    for (const auto& disk : directory_iterator(entry.path() / "block", not_a_disk)) {
      return "/dev" / disk.path().filename();
    }
  }
  fail(ErrorCode::kInternal, "the guest finds no disk in slot {}", slot);
}

// Tries as `owner` first, so that new folders belong to that user wherever it may create them.
void make_mount_point(const Path& point, const User& owner) {
  try {
    const ActingAs acting(owner);
    make_directories(point);
  } catch (const Error&) {
    make_directories(point);
  }
}

// Makes a blank volume an empty folder that belongs to `owner`, as initdb and git clone require.
void claim_if_blank(const Disk& disk, const Path& point, const User& owner) {
  const auto is_own = [](const auto& entry) { return entry.path().filename() == "lost+found"; };
  if (std::ranges::all_of(directory_iterator(point), is_own)) {
    ::unlinkat(disk.root(), "lost+found", AT_REMOVEDIR);
    check(::fchown(disk.root(), owner.uid, owner.gid), "give the volume to {}", owner.name);
  }
}

// Open files keep a lazily unmounted file system alive, so it is also shut down
// (EXT4_IOC_SHUTDOWN). Flushing first leaves its journal clean.
void detach(const Disk& disk, bool write_back) {
  const uint32_t how = write_back && ::syncfs(disk.root()) == 0 ? kFlushFirst : kWriteNothing;
  ::ioctl(disk.root(), kShutDown, &how);
  ::umount2(fmt::format("/proc/self/fd/{}", disk.root()).c_str(), MNT_DETACH);
}

}  // namespace

Volumes::Slot& Volumes::slot_at(uint32_t number) {
  if (number < kFirstSlot || number - kFirstSlot >= kSlotCount) {
    fail(ErrorCode::kInvalidArgument, "slot {} is not for volumes", number);
  }
  return slots_.at(number - kFirstSlot);
}

void Volumes::mount(const SlotMount& volume, const User& owner) {
  const Path point = resolve("/", volume.path);
  Slot& slot = slot_at(volume.slot);
  const std::lock_guard lock(slot.mutex);
  if (slot.disk) {
    if (slot.point != point || slot.read_only != volume.read_only) {
      fail(ErrorCode::kConflict, "slot {} is mounted at {} already", volume.slot,
           quote(slot.point.native()));
    }
    return;
  }
  make_mount_point(point, owner);
  if (std::filesystem::equivalent(point, "/")) {
    fail(ErrorCode::kInvalidArgument, "a volume cannot be mounted at /; choose a folder");
  }

  std::optional<Disk> disk;
  try {
    disk.emplace(bind(volume.slot), point, volume.read_only);
    if (!volume.read_only) {
      disk->grow();
      claim_if_blank(*disk, point, owner);
    }
  } catch (const std::exception&) {
    if (disk) {
      detach(*disk, true);
      disk.reset();
    }
    unbind(volume.slot);
    throw;
  }
  slot.size = disk->device_size();
  slot.disk = std::move(disk);
  slot.point = point;
  slot.read_only = volume.read_only;
}

void Volumes::grow(const VolumeSize& volume) {
  Slot& slot = slot_at(volume.slot);
  const std::lock_guard lock(slot.mutex);
  if (slot.disk && !slot.read_only) {
    slot.disk->await_device_size(volume.bytes);
    slot.disk->grow();
    slot.size = volume.bytes;
  }
}

void Volumes::flush_journals() {
  for (Slot& slot : slots_) {
    const std::lock_guard lock(slot.mutex);
    if (slot.disk && !slot.read_only && ::ioctl(slot.disk->root(), FIFREEZE) == 0) {
      ::ioctl(slot.disk->root(), FITHAW);
    }
  }
}

void Volumes::unmount(uint32_t number, bool write_back) {
  Slot& slot = slot_at(number);
  const std::lock_guard lock(slot.mutex);
  if (slot.disk) {
    detach(*slot.disk, write_back && !slot.read_only);
    slot.disk.reset();
  }
  unbind(number);
}

}  // namespace hutch::agent
