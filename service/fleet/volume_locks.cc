#include "service/fleet/volume_locks.h"

#include <utility>

#include "base/fail.h"
#include "base/text.h"

namespace hutch {

VolumeLocks::Claim::Claim(VolumeLocks& locks, std::vector<MountInfo> mounts)
    : locks_(locks), mounts_(std::move(mounts)) {
  const std::scoped_lock lock(locks_.mutex_);
  for (const MountInfo& mount : mounts_) {
    locks_.require_free(mount);
  }
  for (const MountInfo& mount : mounts_) {
    const VolumeHolder holder{.path = mount.path, .read_only = mount.read_only};
    held_.push_back(locks_.holders_.emplace(mount.volume_id, holder));
  }
}

VolumeLocks::Claim::Claim(Claim&& other) noexcept
    : locks_(other.locks_),
      mounts_(std::move(other.mounts_)),
      held_(std::exchange(other.held_, {})) {}

void VolumeLocks::Claim::assign_to(const std::string& sandbox_id) {
  const std::scoped_lock lock(locks_.mutex_);
  for (const Holders::iterator& entry : held_) {
    entry->second.sandbox_id = sandbox_id;
  }
}

void VolumeLocks::Claim::release() {
  const std::scoped_lock lock(locks_.mutex_);
  for (const Holders::iterator& entry : held_) {
    locks_.holders_.erase(entry);
  }
  held_.clear();
}

std::vector<VolumeHolder> VolumeLocks::holders(const std::string& volume_id) const {
  const std::scoped_lock lock(mutex_);
  std::vector<VolumeHolder> holders;
  for (auto [entry, end] = holders_.equal_range(volume_id); entry != end; ++entry) {
    holders.push_back(entry->second);
  }
  return holders;
}

void VolumeLocks::require_free(const MountInfo& mount) const {
  // A writer is always the only holder, so any one holder tells how the volume is held.
  const auto found = holders_.find(mount.volume_id);
  if (found == holders_.end() || (found->second.read_only && mount.read_only)) {
    return;
  }
  const VolumeHolder& holder = found->second;
  if (holder.sandbox_id.empty()) {
    fail(ErrorCode::kVolumeInUse, "volume {} is in use by another call that is under way",
         quote(mount.volume_name));
  }
  fail(ErrorCode::kVolumeInUse,
       "volume {} is mounted {} in sandbox {}, which keeps it even while paused. A volume has one "
       "writer or many readers: stop that sandbox first",
       quote(mount.volume_name), holder.read_only ? "read-only" : "for writing", holder.sandbox_id);
}

}  // namespace hutch
