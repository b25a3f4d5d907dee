#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "service/fleet/catalog.h"
#include "service/fleet/event.h"
#include "service/fleet/requests.h"
#include "service/fleet/volume_locks.h"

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

  VolumeInfo create(const Tenant& tenant, const std::string& name, uint64_t size);
  VolumeInfo find(const Tenant& tenant, std::string_view name_or_id) const;
  std::vector<VolumeInfo> list(const Tenant& tenant) const;
  // Throws kVolumeInUse while a running sandbox has the volume mounted.
  VolumeInfo grow(const Tenant& tenant, std::string_view name_or_id, uint64_t size);
  // Throws kVolumeInUse while any sandbox has the volume mounted.
  void remove(const Tenant& tenant, std::string_view name_or_id);

  // For the fleet's own use.
  VolumeLocks::Claim claim(const Tenant& tenant, const std::vector<MountRequest>& requests);
  VolumeLocks::Claim claim_mounted(const std::vector<VolumeMount>& mounts);
  void meter(const Tenant& tenant);
  void meter(const std::string& id);
  std::vector<VolumeHolder> holders(const std::string& id) const { return locks_.holders(id); }
  Catalog& catalog() { return catalog_; }

 private:
  std::optional<CatalogEntry> find_mountable(const Tenant& tenant,
                                             std::string_view name_or_id) const;
  void record_event(EventType type, const CatalogEntry& entry) const;
  VolumeInfo describe(const CatalogEntry& entry) const;
  uint64_t stored_bytes(const std::string& id) const;

  FleetParts& parts_;
  Catalog catalog_;
  VolumeLocks locks_;
};

}  // namespace hutch
