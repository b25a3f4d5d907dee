#include "service/fleet/shared_catalog.h"

#include "base/file.h"
#include "sandbox/home_impl.h"
#include "sandbox/store/store.h"
#include "service/fleet/database.h"

namespace hutch {
namespace {

std::optional<CatalogEntry> find_shared(const Store& store, Store::Kind kind,
                                        std::string_view kind_name, std::string_view name_or_id) {
  CatalogEntry entry{.id = std::string(name_or_id)};
  if (const Path file = store.root() / "fleet.db"; file_exists(file)) {
    Database(file, Database::ReadOnly())
        .query(
            "SELECT id, name FROM catalog WHERE kind = ?1 AND (id = ?2 OR owner = ?3 AND name = "
            "?2) ORDER BY id = ?2",
            {kind_name, name_or_id, Tenant::administrator().name}, [&](Row& row) {
              entry.id = row.text();
              entry.name = row.optional_text();
            });
  }
  return store.has(kind, entry.id) ? std::optional(std::move(entry)) : std::nullopt;
}

}  // namespace

std::optional<CatalogEntry> find_shared_volume(const Home& home, std::string_view name_or_id) {
  return find_shared(home.impl().store(), Store::Kind::kVolume, "volume", name_or_id);
}

std::optional<CatalogEntry> find_shared_snapshot(const Home& home, std::string_view name_or_id) {
  return find_shared(home.impl().store(), Store::Kind::kSnapshot, "snapshot", name_or_id);
}

}  // namespace hutch
