#include "service/fleet/ledger.h"

#include "base/format.h"

namespace hutch {
namespace {

// Placeholder 1 is the item and 2 the tenant. The text varies with the filter because SQLite uses
// an index only for a plain comparison.
std::string condition(const Ledger::Filter& filter) {
  return fmt::format("{} AND {}", filter.item ? "item = ?1" : "?1 IS NULL",
                     filter.tenant ? "owner = ?2" : "?2 IS NULL");
}

// A charge that began before the time in placeholder 3 counts in proportion.
constexpr std::string_view kSumCharges = R"(
    SELECT total(runs), total(running_seconds * share), total(cpu_seconds * share),
           total(billed_cpu_seconds * share), total(memory_gib_seconds * share),
           total(storage_gib_seconds * share), total(bytes_sent * share),
           total(bytes_received * share), count(intact)
    FROM (SELECT *, iif(started >= ?3, 1, (ended - ?3) * 1.0 / (ended - started)) AS share
          FROM checked_charges WHERE {} AND ended >= ?3 AND period IS NOT ?4))";

// Placeholder 3 is the length of the period, and 4 the service's clock.
constexpr std::string_view kSumHoldings = R"(
    SELECT sum(bytes), total(bytes / 1073741824.0 * max(0, min(?4 - since, ?3)) / 1000),
           count(intact)
    FROM checked_holdings WHERE {})";

// Charges for an item's storage since its size last changed. However often that happens, it adds
// one row a day. Placeholder 2 is the service's clock, and 3 the date.
constexpr std::string_view kChargeHolding = R"(
    INSERT INTO charges (item, period, owner, started, ended, storage_gib_seconds)
    SELECT item, date((?3 - ?2 + since) / 1000, 'unixepoch'), owner, ?3 - ?2 + since, ?3,
           bytes / 1073741824.0 * (?2 - since) / 1000
    FROM holdings WHERE item = ?1 AND since < ?2
    ON CONFLICT DO UPDATE SET
        ended = max(ended, excluded.ended),
        storage_gib_seconds = storage_gib_seconds + excluded.storage_gib_seconds)";

// A sample that was taken before the run's final figures may arrive after them.
constexpr std::string_view kChargeRun = R"(
    INSERT INTO charges (item, period, owner, started, ended, runs, running_seconds, cpu_seconds,
                         billed_cpu_seconds, memory_gib_seconds)
    VALUES (?1, ?2, ?3, ?4, ?5, 1, ?6, ?7, ?8, ?9)
    ON CONFLICT DO UPDATE SET
        ended = ?5, running_seconds = ?6, cpu_seconds = max(cpu_seconds, ?7),
        billed_cpu_seconds = max(billed_cpu_seconds, ?8), memory_gib_seconds = ?9
    WHERE ?6 > running_seconds)";

}  // namespace

void Ledger::record_run(const std::string& item, const Tenant& tenant, const RunUsage& run,
                        uint64_t memory) {
  const Usage usage = usage_of_run(run, memory);
  database_.execute(kChargeRun,
                    {item, run.run_id, tenant.name, run.started, run.started + run.duration,
                     usage.running_seconds, usage.cpu_seconds, usage.billed_cpu_seconds,
                     usage.memory_gib_seconds});
}

void Ledger::add_traffic(const std::string& item, const std::string& run_id,
                         network::Traffic traffic) {
  database_.execute(
      R"(UPDATE charges SET bytes_sent = bytes_sent + ?, bytes_received = bytes_received + ?
         WHERE item = ? AND period = ?)",
      {traffic.bytes_sent, traffic.bytes_received, item, run_id});
}

void Ledger::record_storage(const std::string& item, const Tenant& tenant, uint64_t bytes,
                            Instant now) {
  database_.transaction([&] {
    uint64_t held = 0;
    database_.query("SELECT bytes, intact FROM checked_holdings WHERE item = ?", {item},
                    [&](Row& row) { held = static_cast<uint64_t>(row.integer()); });
    if (held == bytes) {
      return;
    }
    database_.execute(kChargeHolding, {item, now.service, now.date});
    if (bytes == 0) {
      database_.execute("DELETE FROM holdings WHERE item = ?", {item});
    } else {
      database_.execute(
          "INSERT OR REPLACE INTO holdings (item, owner, bytes, since) VALUES (?, ?, ?, ?)",
          {item, tenant.name, bytes, now.service});
    }
  });
}

Usage Ledger::total(const Filter& filter, Instant now) const {
  const SqlValue tenant = filter.tenant ? SqlValue(filter.tenant->name) : SqlValue();
  const std::string matching = condition(filter);
  const int64_t period = (now.date - filter.since) / std::chrono::milliseconds(1);
  Usage usage;
  database_.transaction([&] {
    database_.query(fmt::format(kSumCharges, matching),
                    {filter.item, tenant, filter.since, filter.without_run}, [&](Row& row) {
                      usage.runs = row.integer();
                      usage.running_seconds = row.number();
                      usage.cpu_seconds = row.number();
                      usage.billed_cpu_seconds = row.number();
                      usage.memory_gib_seconds = row.number();
                      usage.storage_gib_seconds = row.number();
                      usage.bytes_sent = static_cast<uint64_t>(row.integer());
                      usage.bytes_received = static_cast<uint64_t>(row.integer());
                    });
    database_.query(fmt::format(kSumHoldings, matching), {filter.item, tenant, period, now.service},
                    [&](Row& row) {
                      usage.stored_bytes = static_cast<uint64_t>(row.integer());
                      usage.storage_gib_seconds += row.number();
                    });
  });
  return usage;
}

}  // namespace hutch
