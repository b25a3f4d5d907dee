#include "service/fleet/snapshot_tags.h"

#include "base/format.h"
#include "service/fleet/database.h"

namespace hutch {

std::vector<SnapshotVersion> SnapshotTags::list(const Tenant& tenant,
                                                const std::string& name) const {
  std::vector<SnapshotVersion> versions;
  database_.transaction([&] {
    database_.query(
        fmt::format("SELECT id, name, snapshot, settings, created, intact "
                    "FROM checked_versions WHERE owner = ? AND name {} ? "
                    "ORDER BY position DESC",
                    name.empty() ? "!=" : "="),
        {tenant.name, name}, [&](Row& row) {
          versions.push_back({row.text(), tenant, row.text(), row.text(), row.text(), row.time()});
        });
    for (SnapshotVersion& version : versions) {
      database_.query("SELECT tag, intact FROM checked_tags WHERE version = ? ORDER BY tag",
                      {version.id}, [&](Row& row) { version.tags.push_back(row.text()); });
    }
  });
  return versions;
}

void SnapshotTags::add(const SnapshotVersion& version) {
  database_.transaction([&] {
    database_.execute(
        "INSERT INTO versions (id, owner, name, snapshot, settings, created) "
        "VALUES (?, ?, ?, ?, ?, ?)",
        {version.id, version.tenant.name, version.name, version.snapshot_id, version.settings,
         version.created});
    insert_tags(version, version.tags);
  });
  database_.sync();
}

void SnapshotTags::tag(const SnapshotVersion& version, const std::vector<std::string>& tags) {
  database_.transaction([&] { insert_tags(version, tags); });
  database_.sync();
}

void SnapshotTags::untag(const Tenant& tenant, const std::string& name,
                         const std::vector<std::string>& tags) {
  database_.transaction([&] {
    for (const std::string& tag : tags) {
      database_.execute("DELETE FROM tags WHERE owner = ? AND name = ? AND tag = ?",
                        {tenant.name, name, tag});
    }
  });
  database_.sync();
}

void SnapshotTags::erase(const SnapshotVersion& version) {
  database_.execute("DELETE FROM versions WHERE id = ?", {version.id});
  database_.sync();
}

void SnapshotTags::insert_tags(const SnapshotVersion& version,
                               const std::vector<std::string>& tags) {
  for (const std::string& tag : tags) {
    database_.execute("INSERT OR REPLACE INTO tags (owner, name, tag, version) VALUES (?, ?, ?, ?)",
                      {version.tenant.name, version.name, tag, version.id});
  }
}

}  // namespace hutch
