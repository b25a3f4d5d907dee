#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "service/fleet/catalog.h"
#include "service/fleet/requests.h"
#include "service/fleet/snapshot_tags.h"

namespace hutch {

class ManagedSandbox;
struct FleetParts;

struct SnapshotInfo {
  CatalogEntry entry;
  uint64_t stored_bytes = 0;
};

// Saved sandboxes to create from and roll back to. They are kept until they are deleted.
class Snapshots {
 public:
  explicit Snapshots(FleetParts& parts);

  // The snapshot belongs to the sandbox's tenant.
  SnapshotInfo create(ManagedSandbox& managed, const std::optional<std::string>& name);
  SnapshotInfo find(const Tenant& tenant, std::string_view name_or_id) const;
  std::vector<SnapshotInfo> list(const Tenant& tenant) const;
  // Sandboxes that were made from the snapshot are not affected.
  void remove(const Tenant& tenant, std::string_view name_or_id);

  // Throws kSnapshotDamaged, naming the snapshot and the file.
  void verify(const Tenant& tenant, std::string_view name_or_id) const;
  void roll_back(const Tenant& tenant, ManagedSandbox& managed, std::string_view name_or_id);
  // See Sandbox::wake_at_last_save(). The snapshot belongs to the sandbox's tenant.
  std::optional<std::string> wake_at_last_save(ManagedSandbox& managed);

  SnapshotTags& tags() { return tags_; }

  // For the fleet's own use.

  // The snapshot for a new sandbox, with its shape. Throws if that is not the shape asked for.
  CatalogEntry resolve(const Tenant& tenant, std::string_view name_or_id,
                       const ShapeRequest& asked) const;
  Catalog& catalog() { return catalog_; }

 private:
  SnapshotInfo add(ManagedSandbox& managed, const std::optional<std::string>& name,
                   const std::function<std::string()>& make,
                   const std::function<void(const std::string&)>& discard);
  SnapshotInfo describe(const CatalogEntry& entry) const;

  FleetParts& parts_;
  Catalog catalog_;
  SnapshotTags tags_;
};

}  // namespace hutch
