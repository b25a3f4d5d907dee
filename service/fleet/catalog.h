#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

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

// The names and owners of one kind of stored thing.
class Catalog {
 public:
  // `kind` is "snapshot" or "volume".
  Catalog(Database& database, std::string kind, ErrorCode not_found);

  // Throws kAlreadyExists if the entry's name is taken. Otherwise it calls `make`, which returns
  // the id, and adds the entry durably. If that fails it calls `discard` with the id.
  CatalogEntry add(CatalogEntry entry, const std::function<std::string()>& make,
                   const std::function<void(const std::string&)>& discard);
  void insert(const CatalogEntry& entry);
  void erase(const std::string& id);

  // An id goes before a name. Throws if the owner sees no such entry.
  CatalogEntry find(const Tenant& tenant, std::string_view name_or_id) const;
  std::optional<CatalogEntry> try_find(const Tenant& tenant, std::string_view name_or_id) const;
  // Oldest first.
  std::vector<CatalogEntry> list(const Tenant& tenant) const;

 private:
  Database& database_;
  std::string kind_;
  ErrorCode not_found_;
  NameLocks name_locks_;
};

}  // namespace hutch
