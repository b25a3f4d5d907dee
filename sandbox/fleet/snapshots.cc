#include "sandbox/fleet/snapshots.h"

#include <algorithm>

#include "base/fail.h"
#include "sandbox/fleet/checks.h"
#include "sandbox/fleet/member.h"
#include "sandbox/fleet/parts.h"
#include "sandbox/store/store.h"

namespace hutch {

Snapshots::Snapshots(FleetParts& parts)
    : parts_(parts), catalog_(parts.database, "snapshot", ErrorCode::kSnapshotNotFound) {}

SnapshotInfo Snapshots::create(Member& member, const std::optional<std::string>& name) {
  const Member::Use use(member);
  const auto make = [&] {
    const Metrics::Timer timer(parts_.metrics, Operation::kSnapshot);
    parts_.admission.admit_storage();
    return member.sandbox().snapshot();
  };
  return add(member, name, make, [&](const std::string& id) { parts_.home->remove_snapshot(id); });
}

std::optional<std::string> Snapshots::wake_at_last_save(Member& member) {
  const Member::Use use(member);
  std::optional<std::string> id = member.sandbox().wake_at_last_save();
  if (id) {
    // It is the only copy of those files. Without its row, the next service recovers it.
    add(member, std::nullopt, [&] { return *id; }, [](const std::string&) {});
  }
  return id;
}

SnapshotInfo Snapshots::add(Member& member, const std::optional<std::string>& name,
                            const std::function<std::string()>& make,
                            const std::function<void(const std::string&)>& discard) {
  const CatalogEntry entry = catalog_.add({.owner = member.owner(),
                                           .name = name,
                                           .sandbox_id = member.id(),
                                           .shape = member.sandbox().shape()},
                                          make, discard);
  member.note_new_layers();
  parts_.log(LogLevel::kInfo, "snapshot_created",
             {{"snapshot", entry.id}, {"sandbox", member.id()}});
  const uint64_t bytes = parts_.home->snapshot_bytes(entry.id);
  parts_.ledger.record_storage(entry.id, entry.owner, bytes, parts_.clock.instant());
  return {.entry = entry, .stored_bytes = bytes};
}

SnapshotInfo Snapshots::find(const Owner& owner, std::string_view name_or_id) const {
  return describe(catalog_.find(owner, name_or_id));
}

std::vector<SnapshotInfo> Snapshots::list(const Owner& owner) const {
  std::vector<SnapshotInfo> snapshots;
  for (const CatalogEntry& entry : catalog_.list(owner)) {
    snapshots.push_back(describe(entry));
  }
  return snapshots;
}

void Snapshots::remove(const Owner& owner, std::string_view name_or_id) {
  const CatalogEntry entry = catalog_.find(owner, name_or_id);
  parts_.home->remove_snapshot(entry.id);
  parts_.has_garbage = true;
  parts_.database.transaction([&] {
    catalog_.erase(entry.id);
    parts_.ledger.record_storage(entry.id, entry.owner, 0, parts_.clock.instant());
  });
  parts_.log(LogLevel::kInfo, "snapshot_deleted", {{"snapshot", entry.id}});
}

void Snapshots::verify(const Owner& owner, std::string_view name_or_id) const {
  const CatalogEntry entry = catalog_.find(owner, name_or_id);
  try {
    parts_.home->verify_snapshot(entry.id);
  } catch (const Error& error) {
    fail(error.code(), "snapshot {}: {}", quote_name(name_or_id), error.what());
  }
}

void Snapshots::roll_back(const Owner& owner, Member& member, std::string_view name_or_id) {
  const CatalogEntry entry = catalog_.find(owner, name_or_id);
  const Member::Use use(member);
  const Metrics::Timer timer(parts_.metrics, Operation::kRollback);
  member.sandbox().roll_back(entry.id);
  member.note_new_layers();
  parts_.log(LogLevel::kInfo, "rolled_back", {{"sandbox", member.id()}, {"snapshot", entry.id}});
}

CatalogEntry Snapshots::resolve(const Owner& owner, std::string_view name_or_id,
                                const ShapeRequest& asked) const {
  // `hutch vm` may also start from what a service or a program has saved in the same Home.
  const bool is_foreign = parts_.kind != FleetKind::kService &&
                          std::ranges::count(parts_.home->snapshot_ids(), name_or_id) > 0;
  CatalogEntry entry =
      is_foreign ? CatalogEntry{.id = std::string(name_or_id)} : catalog_.find(owner, name_or_id);
  // The catalog does not have the shape of a snapshot that was recovered.
  if (!entry.shape) {
    entry.shape = parts_.home->store().read_snapshot(entry.id).shape;
  }
  if (checked_shape(asked.over(*entry.shape)) != *entry.shape) {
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
  const Usage usage = parts_.ledger.total({.item = entry.id}, parts_.clock.instant());
  return {.entry = entry, .stored_bytes = usage.stored_bytes};
}

}  // namespace hutch
