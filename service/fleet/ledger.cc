#include "service/fleet/ledger.h"

#include <array>

#include "base/format.h"
#include "base/io.h"
#include "base/text.h"

namespace hutch {
namespace {

// Placeholder 1 is the item and 2 the tenant. The text varies with the filter because SQLite uses
// an index only for a plain comparison, and an item's index is the better one.
std::string condition(const Ledger::Filter& filter) {
  return fmt::format("{} AND {}", filter.item ? "item = ?1" : "?1 IS NULL",
                     !filter.tenant ? "?2 IS NULL"
                     : filter.item  ? "+owner = ?2"
                                    : "owner = ?2");
}

// A charge that began before the time in placeholder 3 counts in proportion.
constexpr std::string_view kSumCharges = R"(
    SELECT total(runs), total(running_seconds * share), total(cpu_seconds * share),
           total(billed_cpu_seconds * share), total(memory_gib_seconds * share),
           total(storage_gib_seconds * share), total(bytes_sent * share),
           total(bytes_received * share), count(intact)
    FROM (SELECT *, iif(started >= ?3, 1, (ended - ?3) * 1.0 / (ended - started)) AS share
          FROM checked_{} WHERE {} AND ended >= ?3))";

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

// The columns of `charges` that are added up, in the order of read_usage().
constexpr std::array kAmounts{"runs",
                              "running_seconds",
                              "cpu_seconds",
                              "billed_cpu_seconds",
                              "memory_gib_seconds",
                              "storage_gib_seconds",
                              "bytes_sent",
                              "bytes_received"};

// A list with `pattern` for each amount, as in "total({0})".
std::string for_each_amount(std::string_view pattern) {
  std::vector<std::string> parts;
  parts.reserve(kAmounts.size());
  for (const char* const amount : kAmounts) {
    parts.push_back(fmt::format(fmt::runtime(pattern), amount));
  }
  return join(parts, ", ");
}

Usage read_usage(Row& row) {
  Usage usage;
  usage.runs = row.integer();
  usage.running_seconds = row.number();
  usage.cpu_seconds = row.number();
  usage.billed_cpu_seconds = row.number();
  usage.memory_gib_seconds = row.number();
  usage.storage_gib_seconds = row.number();
  usage.bytes_sent = static_cast<uint64_t>(row.integer());
  usage.bytes_received = static_cast<uint64_t>(row.integer());
  return usage;
}

Usage sum_holdings(Database& database, const Ledger::Filter& filter, Instant now) {
  const SqlValue tenant = filter.tenant ? SqlValue(filter.tenant->name) : SqlValue();
  const int64_t period = (now.date - filter.since) / std::chrono::milliseconds(1);
  Usage usage;
  database.query(fmt::format(kSumHoldings, condition(filter)),
                 {filter.item, tenant, period, now.service}, [&](Row& row) {
                   usage.stored_bytes = static_cast<uint64_t>(row.integer());
                   usage.storage_gib_seconds = row.number();
                 });
  return usage;
}

// Running totals, which triggers keep in memory: of everything, under the item '*', and of each
// sandbox that has a spending cap. A roll-up changes none of them.
std::vector<std::string> running_totals_schema() {
  const std::string add_new = for_each_amount("{0} = {0} + NEW.{0}");
  const std::string add_change = for_each_amount("{0} = {0} + (NEW.{0} - OLD.{0})");
  const auto trigger = [](std::string_view name, std::string_view event, std::string_view action) {
    return fmt::format("CREATE TEMP TRIGGER IF NOT EXISTS {} AFTER {} BEGIN {}; END", name, event,
                       action);
  };
  const auto change_bytes = [](std::string_view change) {
    return fmt::format("UPDATE totals SET bytes = bytes + {} WHERE item = '*'", change);
  };
  return {
      fmt::format("CREATE TEMP TABLE IF NOT EXISTS totals (item TEXT PRIMARY KEY, {}, bytes)",
                  for_each_amount("{0}")),
      trigger("charge_added", "INSERT ON charges",
              fmt::format("UPDATE totals SET {} WHERE item IN ('*', NEW.item)", add_new)),
      trigger("charge_changed", fmt::format("UPDATE OF {} ON charges", for_each_amount("{0}")),
              fmt::format("UPDATE totals SET {} WHERE item IN ('*', NEW.item)", add_change)),
      trigger("holding_added", "INSERT ON holdings", change_bytes("NEW.bytes")),
      trigger("holding_removed", "DELETE ON holdings", change_bytes("-OLD.bytes")),
      trigger("sandbox_removed", "DELETE ON sandboxes", "DELETE FROM totals WHERE item = OLD.id"),
  };
}

// Starts the running total of the item in placeholder 1, from the charges that match.
std::string start_total(std::string_view matching) {
  return fmt::format(R"(
      INSERT OR REPLACE INTO totals
      SELECT ?1, {0}, (SELECT coalesce(sum(bytes), 0) FROM holdings WHERE {2})
      FROM (SELECT {1} FROM charges WHERE {2} UNION ALL SELECT {1} FROM rollups WHERE {2}))",
                     for_each_amount("total({0})"), for_each_amount("{0}"), matching);
}

// The next charges to roll up, of the tenant in placeholder 1 and from before the time in 2. A
// transaction of this size delays other calls by a few milliseconds.
constexpr std::string_view kOldCharges = R"(
    (item, period) IN (SELECT item, period FROM charges WHERE owner = ?1 AND ended < ?2
                       ORDER BY ended, item, period LIMIT 200))";
constexpr std::chrono::milliseconds kRollUpRest(10);

}  // namespace

Ledger::Ledger(Database& database) : database_(database) {
  for (const std::string& statement : running_totals_schema()) {
    database_.execute(statement);
  }
  database_.execute(start_total("true"), {std::string_view("*")});
}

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
    if (stored_bytes(item) == bytes) {
      return;
    }
    database_.execute(kChargeHolding, {item, now.service, now.date});
    database_.execute("DELETE FROM holdings WHERE item = ?", {item});
    if (bytes > 0) {
      database_.execute("INSERT INTO holdings (item, owner, bytes, since) VALUES (?, ?, ?, ?)",
                        {item, tenant.name, bytes, now.service});
    }
  });
}

uint64_t Ledger::stored_bytes(const std::string& item) const {
  uint64_t bytes = 0;
  database_.query("SELECT bytes, intact FROM checked_holdings WHERE item = ?", {item},
                  [&](Row& row) { bytes = static_cast<uint64_t>(row.integer()); });
  return bytes;
}

uint64_t Ledger::stored_bytes(const Tenant& tenant) const {
  uint64_t bytes = 0;
  database_.query("SELECT sum(bytes) FROM holdings WHERE owner = ?", {tenant.name},
                  [&](Row& row) { bytes = static_cast<uint64_t>(row.integer()); });
  return bytes;
}

Usage Ledger::total(const Filter& filter, Instant now) const {
  const SqlValue tenant = filter.tenant ? SqlValue(filter.tenant->name) : SqlValue();
  Usage usage;
  database_.read_apart(filter.tenant.value_or(Tenant::administrator()).name, [&](Database& reader) {
    for (const char* const table : {"charges", "rollups"}) {
      reader.query(fmt::format(kSumCharges, table, condition(filter)),
                   {filter.item, tenant, filter.since},
                   [&](Row& row) { usage += read_usage(row); });
    }
    usage += sum_holdings(reader, filter, now);
  });
  return usage;
}

Usage Ledger::grand_total() const {
  static const std::string kQuery =
      fmt::format("SELECT {}, bytes FROM totals WHERE item = '*'", for_each_amount("{0}"));
  Usage usage;
  database_.query(kQuery, {}, [&](Row& row) {
    usage = read_usage(row);
    usage.stored_bytes = static_cast<uint64_t>(row.integer());
  });
  return usage;
}

Usage Ledger::total_of_sandbox(const std::string& id, const std::string& without_run,
                               Instant now) const {
  static const std::string kQuery = fmt::format(
      R"(SELECT {} FROM totals LEFT JOIN charges AS run ON (run.item, period) = (?1, ?2)
         WHERE totals.item = ?1)",
      for_each_amount("totals.{0} - coalesce(run.{0}, 0)"));
  std::optional<Usage> usage;
  const auto read = [&] {
    database_.query(kQuery, {id, without_run}, [&](Row& row) { usage = read_usage(row); });
  };
  database_.transaction([&] {
    if (read(); !usage) {
      database_.execute(start_total("item = ?1"), {id});
      read();
    }
    usage.value() += sum_holdings(database_, {.item = id}, now);
  });
  return usage.value();
}

// The service's clock began at the date, and no step of the date moves it. So it keeps a date that
// is ahead from rolling up new charges.
void Ledger::roll_up(Instant now, const std::stop_token& stop) {
  const Time before = std::min(now.date, Time(now.service.time_since_epoch())) - kDetailKept;
  for (std::optional<std::string> tenant = ""; tenant;) {
    while (roll_up_some(*tenant, before)) {
      wait_ready(-1, 0, Clock::now() + kRollUpRest, stop);
    }
    const std::string done = *tenant;
    database_.query("SELECT min(owner) FROM charges WHERE owner > ?", {done},
                    [&](Row& row) { tenant = row.optional_text(); });
  }
}

bool Ledger::roll_up_some(const std::string& tenant, Time before) {
  static const std::string kAddUp =
      fmt::format(R"(
      INSERT INTO rollups (item, period, owner, started, ended, {})
      SELECT iif(item IN (SELECT id FROM sandboxes) OR item IN (SELECT item FROM holdings), item, ''),
             (started / 3600000) || '-' || (ended / 3600000), owner, min(started), max(ended), {}
      FROM checked_charges WHERE {} GROUP BY 1, 2 HAVING min(intact)
      ON CONFLICT DO UPDATE SET
          started = min(started, excluded.started), ended = max(ended, excluded.ended), {})",
                  for_each_amount("{0}"), for_each_amount("sum({0})"), kOldCharges,
                  for_each_amount("{0} = {0} + excluded.{0}"));
  int rolled_up = 0;
  database_.transaction([&] {
    database_.execute(kAddUp, {tenant, before});
    rolled_up = database_.execute(fmt::format("DELETE FROM charges WHERE {}", kOldCharges),
                                  {tenant, before});
  });
  return rolled_up > 0;
}

}  // namespace hutch
