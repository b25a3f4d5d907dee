#include "service/fleet/catalog.h"

#include "base/fail.h"
#include "sandbox/labels.h"
#include "service/fleet/database.h"

namespace hutch {
namespace {

CatalogEntry read_entry(Row& row) {
  CatalogEntry entry{
      .id = row.text(),
      .tenant = {row.text()},
      .name = row.optional_text(),
      .created = row.time(),
      .size = static_cast<uint64_t>(row.integer()),
      .sandbox_id = row.optional_text(),
  };
  const Shape shape{
      .cpus = static_cast<uint32_t>(row.integer()),
      .memory = static_cast<uint64_t>(row.integer()),
      .disk = static_cast<uint64_t>(row.integer()),
      .image = row.text(),
  };
  if (shape.cpus > 0) {
    entry.shape = shape;
  }
  return entry;
}

std::string select_where(std::string_view condition) {
  return fmt::format(
      "SELECT id, owner, name, created, size, sandbox, cpus, memory, disk, image, intact "
      "FROM checked_catalog WHERE {}",
      condition);
}

}  // namespace

Catalog::Catalog(Database& database, std::string kind, ErrorCode not_found, const HostClock& clock)
    : database_(database), kind_(std::move(kind)), not_found_(not_found), clock_(clock) {}

CatalogEntry Catalog::add(CatalogEntry entry, const std::function<std::string()>& make,
                          const std::function<void(const std::string&)>& discard) {
  if (entry.name) {
    check_name(fmt::format("a {}'s name", kind_), *entry.name);
  }
  const NameLocks::Lock lock(name_locks_, entry.tenant, entry.name);
  if (entry.name && try_find(entry.tenant, *entry.name)) {
    fail(ErrorCode::kAlreadyExists, "there is a {} named {} already: delete it or use another name",
         kind_, quote_name(*entry.name));
  }
  entry.id = make();
  entry.created = clock_.date();
  try {
    insert(entry);
  } catch (const Error&) {
    discard(entry.id);
    throw;
  }
  database_.sync();
  return entry;
}

void Catalog::insert(const CatalogEntry& entry) {
  const Shape shape = entry.shape.value_or(Shape{0, 0, 0, ""});
  database_.execute(
      "INSERT INTO catalog (id, kind, owner, name, created, size, sandbox, cpus, memory, disk, "
      "image) "
      "VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
      {entry.id, kind_, entry.tenant.name, entry.name, entry.created, entry.size, entry.sandbox_id,
       shape.cpus, shape.memory, shape.disk, shape.image});
}

void Catalog::raise_size(const std::string& id, uint64_t size) {
  database_.execute("UPDATE catalog SET size = max(size, ?) WHERE id = ?", {size, id});
  database_.sync();
}

void Catalog::erase(const std::string& id) {
  database_.execute("DELETE FROM catalog WHERE id = ?", {id});
}

CatalogEntry Catalog::find(const Tenant& tenant, std::string_view name_or_id) const {
  std::optional<CatalogEntry> entry = try_find(tenant, name_or_id);
  if (!entry) {
    fail(not_found_, "there is no {0} {1}: 'hutch {0} list' shows those that there are", kind_,
         quote_name(name_or_id));
  }
  return std::move(*entry);
}

std::optional<CatalogEntry> Catalog::try_find(const Tenant& tenant,
                                              std::string_view name_or_id) const {
  std::optional<CatalogEntry> found;
  const auto keep = [&](Row& row) { found = read_entry(row); };
  database_.query(select_where("kind = ? AND id = ?"), {kind_, name_or_id}, keep);
  if (!found || !tenant.sees(found->tenant)) {
    found.reset();
    database_.query(select_where("kind = ? AND owner = ? AND name = ?"),
                    {kind_, tenant.name, name_or_id}, keep);
  }
  return found;
}

std::vector<CatalogEntry> Catalog::list(const Tenant& tenant) const {
  std::vector<CatalogEntry> entries;
  database_.query(select_where("kind = ? AND (? OR owner = ?) ORDER BY position"),
                  {kind_, tenant.is_administrator(), tenant.name},
                  [&](Row& row) { entries.push_back(read_entry(row)); });
  return entries;
}

}  // namespace hutch
