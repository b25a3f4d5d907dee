#include "service/fleet/record_table.h"

namespace hutch {
namespace {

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
  record.policy.idle_pause = std::chrono::seconds(row.integer());
  if (const int64_t days = row.integer(); days > 0) {
    record.policy.keep = std::chrono::days(days);
  }
  record.policy.spending_cap = row.optional_number();
  const Lease lease{.term = std::chrono::seconds(row.integer()), .ends = row.time<ServiceTime>()};
  if (lease.term.count() > 0) {
    record.lease = lease;
  }
  return record;
}

int64_t keep_days(const Policy& policy) {
  return policy.keep ? policy.keep->count() : 0;
}

}  // namespace

std::vector<SandboxRecord> RecordTable::load() const {
  std::vector<SandboxRecord> records;
  database_.query(R"(
      SELECT serial, id, owner, name, forked_from, created, last_active, pause_reason,
             idle_pause_seconds, keep_days, spending_cap, lease_seconds, lease_ends, intact
      FROM checked_sandboxes ORDER BY serial)",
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
  const Policy& policy = record.policy;
  const Lease lease = record.lease.value_or(Lease{});
  database_.transaction([&] {
    // A stop on a full disk may have left a row with this name behind.
    database_.query(
        R"(
        INSERT OR REPLACE INTO sandboxes (
            id, owner, name, forked_from, created, last_active, pause_reason,
            idle_pause_seconds, keep_days, spending_cap, lease_seconds, lease_ends)
        VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?) RETURNING serial)",
        {record.id, record.tenant.name, record.name, record.forked_from, record.created,
         record.last_active, pause_reason_name(record.pause_reason), policy.idle_pause.count(),
         keep_days(policy), policy.spending_cap, lease.term.count(), lease.ends},
        [&](Row& row) { record.serial = row.integer(); });
    insert_labels(record);
  });
}

void RecordTable::update(const SandboxRecord& before, const SandboxRecord& after) {
  const Policy& policy = after.policy;
  const Lease lease = after.lease.value_or(Lease{});
  database_.transaction([&] {
    const int changed = database_.execute(
        R"(UPDATE sandboxes
           SET last_active = ?, pause_reason = ?, idle_pause_seconds = ?, keep_days = ?,
               spending_cap = ?, lease_seconds = ?, lease_ends = ?
           WHERE id = ?)",
        {after.last_active, pause_reason_name(after.pause_reason), policy.idle_pause.count(),
         keep_days(policy), policy.spending_cap, lease.term.count(), lease.ends, after.id});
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
