#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "sandbox/fleet/catalog.h"
#include "sandbox/fleet/requests.h"
#include "sandbox/fleet/volume_locks.h"

namespace hutch {

struct FleetParts;

struct VolumeInfo {
  CatalogEntry entry;
  uint64_t stored_bytes = 0;
  std::vector<VolumeHolder> holders;
};

// Named disks that outlive sandboxes.
class Volumes {
 public:
  explicit Volumes(FleetParts& parts);

  VolumeInfo create(const Owner& owner, const std::string& name, uint64_t size);
  VolumeInfo find(const Owner& owner, std::string_view name_or_id) const;
  std::vector<VolumeInfo> list(const Owner& owner) const;
  // Throws kVolumeInUse while any sandbox has it.
  void remove(const Owner& owner, std::string_view name_or_id);

  // For the fleet's own use.
  VolumeLocks::Claim claim(const Owner& owner, const std::vector<MountRequest>& requests);
  VolumeLocks::Claim claim_mounted(const std::vector<VolumeMount>& mounts);
  void meter(const Owner& owner);
  Catalog& catalog() { return catalog_; }

 private:
  VolumeInfo describe(const CatalogEntry& entry) const;
  uint64_t stored_bytes(const std::string& id) const;

  FleetParts& parts_;
  Catalog catalog_;
  VolumeLocks locks_;
};

}  // namespace hutch
