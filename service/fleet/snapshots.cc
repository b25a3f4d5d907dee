#include "service/fleet/snapshots.h"

#include "base/fail.h"
#include "sandbox/home_impl.h"
#include "sandbox/labels.h"
#include "sandbox/shape.h"
#include "sandbox/store/store.h"
#include "service/fleet/managed_sandbox.h"
#include "service/fleet/parts.h"
#include "service/fleet/shared_catalog.h"

namespace hutch {

Snapshots::Snapshots(FleetParts& parts)
    : parts_(parts),
      catalog_(parts.database, "snapshot", ErrorCode::kSnapshotNotFound, parts.host_clock),
      tags_(parts.database) {}

SnapshotInfo Snapshots::create(ManagedSandbox& managed, const std::optional<std::string>& name) {
  const ManagedSandbox::Use use(managed);
  Quotas::Claim quota(parts_.quotas, managed.tenant());
  const auto make = [&] {
    const Metrics::Timer timer(parts_.metrics, Operation::kSnapshot);
    parts_.admission.admit_storage();
    parts_.quotas.check(managed.tenant());
    std::string id = managed.sandbox().snapshot();
    // Only now is its size known.
    try {
      quota.add({{Resource::kStoredBytes, static_cast<double>(parts_.home->snapshot_bytes(id))}});
    } catch (const Error&) {
      parts_.home->remove_snapshot(id);
      managed.note_new_layers();
      throw;
    }
    return id;
  };
  return add(managed, name, make, [&](const std::string& id) { parts_.home->remove_snapshot(id); });
}

std::optional<std::string> Snapshots::wake_at_last_save(ManagedSandbox& managed) {
  const ManagedSandbox::Use use(managed);
  const std::shared_ptr<void> allowed = managed.allow_wake();
  std::optional<std::string> id = managed.sandbox().wake_at_last_save();
  if (id) {
    // The snapshot is the only copy of the crashed sandbox's files, so never discard it. If its row
    // cannot be written, the next service recovers it.
    add(managed, std::nullopt, [&] { return *id; }, [](const std::string&) {});
  }
  return id;
}

SnapshotInfo Snapshots::add(ManagedSandbox& managed, const std::optional<std::string>& name,
                            const std::function<std::string()>& make,
                            const std::function<void(const std::string&)>& discard) {
  const std::shared_lock shape_lock = managed.keep_shape();
  const CatalogEntry entry = catalog_.add({.tenant = managed.tenant(),
                                           .name = name,
                                           .sandbox_id = managed.id(),
                                           .shape = managed.sandbox().shape()},
                                          make, discard);
  managed.note_new_layers();
  parts_.log(LogLevel::kInfo, "snapshot_created",
             {{"snapshot", entry.id}, {"sandbox", managed.id()}});
  managed.record_event(EventType::kCreated, {{"snapshot", name.value_or(entry.id)}});
  const uint64_t bytes = parts_.home->snapshot_bytes(entry.id);
  parts_.ledger.record_storage(entry.id, entry.tenant, bytes, parts_.clock.instant());
  return {.entry = entry, .stored_bytes = bytes};
}

SnapshotInfo Snapshots::find(const Tenant& tenant, std::string_view name_or_id) const {
  return describe(catalog_.find(tenant, name_or_id));
}

std::vector<SnapshotInfo> Snapshots::list(const Tenant& tenant) const {
  std::vector<SnapshotInfo> snapshots;
  for (const CatalogEntry& entry : catalog_.list(tenant)) {
    snapshots.push_back(describe(entry));
  }
  return snapshots;
}

void Snapshots::remove(const Tenant& tenant, std::string_view name_or_id) {
  const CatalogEntry entry = catalog_.find(tenant, name_or_id);
  parts_.home->remove_snapshot(entry.id);
  parts_.has_garbage = true;
  parts_.database.transaction([&] {
    catalog_.erase(entry.id);
    parts_.ledger.record_storage(entry.id, entry.tenant, 0, parts_.clock.instant());
  });
  parts_.log(LogLevel::kInfo, "snapshot_deleted", {{"snapshot", entry.id}});
  parts_.events.record(
      EventType::kDeleted,
      {.tenant = entry.tenant, .details = {{"snapshot", entry.name.value_or(entry.id)}}});
}

void Snapshots::verify(const Tenant& tenant, std::string_view name_or_id) const {
  const CatalogEntry entry = catalog_.find(tenant, name_or_id);
  try {
    parts_.home->verify_snapshot(entry.id);
  } catch (const Error& error) {
    fail(error.code(), "snapshot {}: {}", quote_name(name_or_id), error.what());
  }
}

void Snapshots::roll_back(const Tenant& tenant, ManagedSandbox& managed,
                          std::string_view name_or_id) {
  const CatalogEntry entry = catalog_.find(tenant, name_or_id);
  const ManagedSandbox::Use use(managed);
  const Metrics::Timer timer(parts_.metrics, Operation::kRollback);
  const std::shared_ptr<void> allowed = managed.allow_wake();
  const std::shared_ptr<void> kept = managed.keep_quota();
  managed.sandbox().roll_back(entry.id);
  managed.record_event(EventType::kChanged, {{"rolledBackTo", entry.name.value_or(entry.id)}});
  managed.note_new_layers();
  parts_.log(LogLevel::kInfo, "rolled_back", {{"sandbox", managed.id()}, {"snapshot", entry.id}});
}

CatalogEntry Snapshots::resolve(const Tenant& tenant, std::string_view name_or_id,
                                const ShapeRequest& asked) const {
  // `hutch vm` may also start from what a service or a program has saved in the same Home.
  const bool may_be_shared =
      parts_.kind != FleetKind::kService && !catalog_.try_find(tenant, name_or_id);
  const auto shared = may_be_shared ? find_shared_snapshot(*parts_.home, name_or_id) : std::nullopt;
  CatalogEntry entry = shared ? *shared : catalog_.find(tenant, name_or_id);
  // The catalog does not have the shape of a snapshot that was recovered.
  if (!entry.shape) {
    entry.shape = parts_.home->impl().store().read_snapshot(entry.id).shape;
  }
  if (checked_shape(asked.over(*entry.shape)) != checked_shape(*entry.shape)) {
    fail(ErrorCode::kInvalidArgument,
         "a sandbox from snapshot {} has its shape, which is cpus {}, memory {}, disk {} and image "
         "{}: leave the shape out",
         quote_name(name_or_id), entry.shape->cpus, format_size(entry.shape->memory),
         format_size(entry.shape->disk), entry.shape->image);
  }
  return entry;
}

// The size comes from the ledger, so that a damaged snapshot can still be listed.
SnapshotInfo Snapshots::describe(const CatalogEntry& entry) const {
  return {.entry = entry, .stored_bytes = parts_.ledger.stored_bytes(entry.id)};
}

}  // namespace hutch
