#include "service/fleet/record_table.h"

#include "base/format.h"
#include "base/text.h"

namespace hutch {
namespace {

// How each type of policy field is stored.

SqlValue to_column(std::chrono::seconds time) {
  return time.count();
}

void from_column(Row& row, std::chrono::seconds& time) {
  time = std::chrono::seconds(row.integer());
}

SqlValue to_column(const std::optional<std::chrono::days>& days) {
  return days ? days->count() : 0;
}

void from_column(Row& row, std::optional<std::chrono::days>& days) {
  const int64_t count = row.integer();
  days = count > 0 ? std::optional(std::chrono::days(count)) : std::nullopt;
}

SqlValue to_column(const std::optional<double>& number) {
  return number;
}

void from_column(Row& row, std::optional<double>& number) {
  number = row.optional_number();
}

SqlValue to_column(bool flag) {
  return flag;
}

void from_column(Row& row, bool& flag) {
  flag = row.integer() != 0;
}

// The columns that can change after a create, separated by commas.
const std::string& mutable_columns() {
  static const std::string kColumns = [] {
    std::string columns = "last_active, pause_reason, lease_seconds, lease_ends";
    for_each_policy_field([&](const auto& field) { columns.append(", ").append(field.column); });
    return columns;
  }();
  return kColumns;
}

// In the order of mutable_columns().
SqlValues mutable_values(const SandboxRecord& record) {
  const Lease lease = record.lease.value_or(Lease{});
  SqlValues values{record.last_active, pause_reason_name(record.pause_reason), lease.term.count(),
                   lease.ends};
  for_each_policy_field(
      [&](const auto& field) { values.push_back(to_column(record.policy.*field.member)); });
  return values;
}

std::string placeholders_for(const SqlValues& values) {
  return join(std::vector<std::string>(values.size(), "?"), ", ");
}

SandboxRecord read_record(Row& row) {
  SandboxRecord record;
  record.serial = row.integer();
  record.id = row.text();
  record.tenant = {row.text()};
  record.name = row.optional_text();
  record.forked_from = row.optional_text();
  record.created = row.time();
  record.last_active = row.time<ServiceTime>();
  record.pause_reason = parse_pause_reason(row.text()).value_or(PauseReason::kIdle);
  const Lease lease{.term = std::chrono::seconds(row.integer()), .ends = row.time<ServiceTime>()};
  if (lease.term.count() > 0) {
    record.lease = lease;
  }
  for_each_policy_field([&](const auto& field) { from_column(row, record.policy.*field.member); });
  return record;
}

}  // namespace

std::vector<SandboxRecord> RecordTable::load() const {
  std::vector<SandboxRecord> records;
  database_.query(fmt::format("SELECT serial, id, owner, name, forked_from, created, {}, intact "
                              "FROM checked_sandboxes ORDER BY serial",
                              mutable_columns()),
                  {}, [&](Row& row) { records.push_back(read_record(row)); });
  for (SandboxRecord& record : records) {
    database_.query("SELECT key, value, intact FROM checked_labels WHERE sandbox = ?", {record.id},
                    [&](Row& row) {
                      std::string key = row.text();
                      record.labels.emplace(std::move(key), row.text());
                    });
  }
  return records;
}

std::optional<std::string> RecordTable::id_of(const Tenant& tenant, const std::string& name) const {
  std::optional<std::string> id;
  database_.query("SELECT id, intact FROM checked_sandboxes WHERE owner = ? AND name = ?",
                  {tenant.name, name}, [&](Row& row) { id = row.text(); });
  return id;
}

void RecordTable::insert(SandboxRecord& record) {
  SqlValues values = mutable_values(record);
  values.insert(values.end(),
                {record.id, record.tenant.name, record.name, record.forked_from, record.created});
  // OR REPLACE, since a stop on a full disk may have left a row with this name behind.
  const std::string sql = fmt::format(
      "INSERT OR REPLACE INTO sandboxes ({}, id, owner, name, forked_from, created) "
      "VALUES ({}) RETURNING serial",
      mutable_columns(), placeholders_for(values));
  database_.transaction([&] {
    database_.query(sql, values, [&](Row& row) { record.serial = row.integer(); });
    insert_labels(record);
  });
}

void RecordTable::update(const SandboxRecord& before, const SandboxRecord& after) {
  SqlValues values = mutable_values(after);
  const std::string sql = fmt::format("UPDATE sandboxes SET ({}) = ({}) WHERE id = ?",
                                      mutable_columns(), placeholders_for(values));
  values.emplace_back(after.id);
  database_.transaction([&] {
    const int changed = database_.execute(sql, values);
    if (changed > 0 && after.labels != before.labels) {
      database_.execute("DELETE FROM labels WHERE sandbox = ?", {after.id});
      insert_labels(after);
    }
  });
}

void RecordTable::erase(const std::string& id) {
  database_.execute("DELETE FROM sandboxes WHERE id = ?", {id});
}

void RecordTable::keep_all_until_stopped() {
  database_.execute("UPDATE sandboxes SET lease_seconds = 0, keep_days = 0");
}

void RecordTable::insert_labels(const SandboxRecord& record) {
  for (const auto& [key, value] : record.labels) {
    database_.execute("INSERT INTO labels (sandbox, key, value) VALUES (?, ?, ?)",
                      {record.id, key, value});
  }
}

}  // namespace hutch
