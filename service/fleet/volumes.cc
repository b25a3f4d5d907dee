#include "service/fleet/volumes.h"

#include <algorithm>

#include "base/fail.h"
#include "sandbox/labels.h"
#include "sandbox/shape.h"
#include "service/fleet/parts.h"
#include "service/fleet/shared_catalog.h"

namespace hutch {
namespace {

MountInfo mount_of(const CatalogEntry& volume, std::string path, bool read_only) {
  return {
      .volume_id = volume.id,
      .volume_name = volume.name.value_or(volume.id),
      .path = std::move(path),
      .read_only = read_only,
  };
}

}  // namespace

Volumes::Volumes(FleetParts& parts)
    : parts_(parts),
      catalog_(parts.database, "volume", ErrorCode::kVolumeNotFound, parts.host_clock) {}

VolumeInfo Volumes::create(const Tenant& tenant, const std::string& name, uint64_t size) {
  size = checked_disk_size(size);
  const auto make = [&] {
    parts_.admission.admit_storage();
    parts_.quotas.check(tenant);
    return parts_.home->create_volume(size);
  };
  const auto discard = [&](const std::string& id) { parts_.home->remove_volume(id); };
  const CatalogEntry entry =
      catalog_.add({.tenant = tenant, .name = name, .size = size}, make, discard);
  meter(entry.id);
  parts_.log(LogLevel::kInfo, "volume_created", {{"volume", entry.id}, {"owner", tenant.name}});
  record_event(EventType::kCreated, entry);
  return describe(entry);
}

VolumeInfo Volumes::grow(const Tenant& tenant, std::string_view name_or_id, uint64_t size) {
  CatalogEntry entry = catalog_.find(tenant, name_or_id);
  entry.size = checked_disk_size(size);
  try {
    parts_.home->grow_volume(entry.id, entry.size);
  } catch (const Error& error) {
    if (error.code() == ErrorCode::kVolumeInUse) {
      fail(error.code(), "volume {} cannot grow while a running sandbox has it: pause that first",
           quote_name(name_or_id));
    }
    throw;
  }
  catalog_.raise_size(entry.id, entry.size);
  record_event(EventType::kChanged, entry);
  return describe(entry);
}

void Volumes::record_event(EventType type, const CatalogEntry& entry) const {
  parts_.events.record(type, {.tenant = entry.tenant,
                              .details = {{"volume", entry.name.value_or(entry.id)},
                                          {"size", format_size(entry.size)}}});
}

VolumeInfo Volumes::find(const Tenant& tenant, std::string_view name_or_id) const {
  return describe(catalog_.find(tenant, name_or_id));
}

std::vector<VolumeInfo> Volumes::list(const Tenant& tenant) const {
  std::vector<VolumeInfo> volumes;
  for (const CatalogEntry& entry : catalog_.list(tenant)) {
    volumes.push_back(describe(entry));
  }
  return volumes;
}

void Volumes::remove(const Tenant& tenant, std::string_view name_or_id) {
  const CatalogEntry entry = catalog_.find(tenant, name_or_id);
  const VolumeLocks::Claim exclusive(locks_, {mount_of(entry, "", /*read_only=*/false)});
  parts_.home->remove_volume(entry.id);
  parts_.database.transaction([&] {
    catalog_.erase(entry.id);
    parts_.ledger.record_storage(entry.id, entry.tenant, 0, parts_.clock.instant());
  });
  parts_.log(LogLevel::kInfo, "volume_deleted", {{"volume", entry.id}});
  record_event(EventType::kDeleted, entry);
}

std::optional<CatalogEntry> Volumes::find_mountable(const Tenant& tenant,
                                                    std::string_view name_or_id) const {
  const std::optional<CatalogEntry> own = catalog_.try_find(tenant, name_or_id);
  return own || parts_.kind == FleetKind::kService ? own
                                                   : find_shared_volume(*parts_.home, name_or_id);
}

VolumeLocks::Claim Volumes::claim(const Tenant& tenant, const std::vector<MountRequest>& requests) {
  if (requests.size() > kMaxVolumes) {
    fail(ErrorCode::kInvalidArgument, "a sandbox can mount at most {} volumes, not {}", kMaxVolumes,
         requests.size());
  }
  std::vector<MountInfo> mounts;
  for (const MountRequest& request : requests) {
    const std::optional<CatalogEntry> found = find_mountable(tenant, request.volume);
    const CatalogEntry entry = found ? *found : catalog_.find(tenant, request.volume);
    if (std::ranges::count(mounts, entry.id, &MountInfo::volume_id) > 0) {
      fail(ErrorCode::kInvalidArgument, "volume {} is given twice: mount it at one path",
           quote_name(request.volume));
    }
    mounts.push_back(mount_of(entry, request.path, request.read_only));
  }
  return {locks_, std::move(mounts)};
}

VolumeLocks::Claim Volumes::claim_mounted(const std::vector<VolumeMount>& mounts) {
  std::vector<MountInfo> named;
  for (const VolumeMount& mount : mounts) {
    const CatalogEntry entry = find_mountable(Tenant::administrator(), mount.volume_id)
                                   .value_or(CatalogEntry{.id = mount.volume_id});
    named.push_back(mount_of(entry, mount.path, mount.read_only));
  }
  return {locks_, std::move(named)};
}

void Volumes::meter(const Tenant& tenant) {
  for (const CatalogEntry& entry : catalog_.list(tenant)) {
    meter(entry.id);
  }
}

// In one transaction, so that a volume that is being deleted does not go back on the bill.
void Volumes::meter(const std::string& id) {
  parts_.database.transaction([&] {
    if (const std::optional<CatalogEntry> entry = catalog_.try_find(Tenant::administrator(), id)) {
      parts_.ledger.record_storage(id, entry->tenant, stored_bytes(id), parts_.clock.instant());
    }
  });
}

VolumeInfo Volumes::describe(const CatalogEntry& entry) const {
  return {
      .entry = entry, .stored_bytes = stored_bytes(entry.id), .holders = locks_.holders(entry.id)};
}

// Gives 0 for a volume that was deleted after it was listed.
uint64_t Volumes::stored_bytes(const std::string& id) const {
  try {
    return parts_.home->volume_bytes(id);
  } catch (const Error&) {
    return 0;
  }
}

}  // namespace hutch
