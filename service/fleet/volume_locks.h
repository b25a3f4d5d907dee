#pragma once

#include <map>
#include <mutex>
#include <string>
#include <vector>

#include "service/fleet/requests.h"

namespace hutch {

struct VolumeHolder {
  // Empty while the sandbox is being made, or the volume deleted.
  std::string sandbox_id;
  std::string path;
  bool read_only = false;
};

// Gives each volume to one writer or to any number of readers. Nothing of this is stored: a
// restarted service takes the locks again from what each sandbox has mounted.
class VolumeLocks {
  using Holders = std::multimap<std::string, VolumeHolder>;

 public:
  // The locks of one sandbox.
  class Claim {
   public:
    // Takes all the locks, or throws kVolumeInUse, naming a holder, and takes none.
    Claim(VolumeLocks& locks, std::vector<MountInfo> mounts);
    Claim(Claim&& other) noexcept;
    Claim& operator=(Claim&&) = delete;
    ~Claim() { release(); }

    const std::vector<MountInfo>& mounts() const { return mounts_; }
    void assign_to(const std::string& sandbox_id);
    void release();

   private:
    VolumeLocks& locks_;
    std::vector<MountInfo> mounts_;
    std::vector<Holders::iterator> held_;
  };

  std::vector<VolumeHolder> holders(const std::string& volume_id) const;

 private:
  void require_free(const MountInfo& mount) const;

  // Guards holders_, and each Claim's iterators into it.
  mutable std::mutex mutex_;
  Holders holders_;
};

}  // namespace hutch
