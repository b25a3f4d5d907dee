#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/host_clock.h"
#include "hutch/error.h"
#include "hutch/shape.h"
#include "service/fleet/name_locks.h"
#include "service/fleet/record.h"

namespace hutch {

class Database;

// A snapshot or a volume.
struct CatalogEntry {
  std::string id;
  Tenant tenant;
  std::optional<std::string> name;
  Time created;
  // A volume's capacity.
  uint64_t size = 0;
  // The sandbox that a snapshot was taken of.
  std::optional<std::string> sandbox_id;
  // That sandbox's shape.
  std::optional<Shape> shape;
};

// The names and tenants of all snapshots, or of all volumes, in the table `catalog`.
class Catalog {
 public:
  // `kind` is "snapshot" or "volume".
  Catalog(Database& database, std::string kind, ErrorCode not_found,
          const HostClock& clock = HostClock::real());

  // Throws kAlreadyExists if the entry's name is taken. Otherwise, holding the name's lock, calls
  // `make`, which returns the id, and adds the entry durably. If the entry cannot be added, calls
  // `discard` with the id.
  CatalogEntry add(CatalogEntry entry, const std::function<std::string()>& make,
                   const std::function<void(const std::string&)>& discard);
  void insert(const CatalogEntry& entry);
  // Durably.
  void raise_size(const std::string& id, uint64_t size);
  void erase(const std::string& id);

  // An id takes precedence over a name. Throws if the tenant sees no such entry.
  CatalogEntry find(const Tenant& tenant, std::string_view name_or_id) const;
  std::optional<CatalogEntry> try_find(const Tenant& tenant, std::string_view name_or_id) const;
  // Oldest first.
  std::vector<CatalogEntry> list(const Tenant& tenant) const;

 private:
  Database& database_;
  std::string kind_;
  ErrorCode not_found_;
  const HostClock& clock_;
  NameLocks name_locks_;
};

}  // namespace hutch
