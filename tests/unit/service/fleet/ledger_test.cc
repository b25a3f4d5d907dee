#include "service/fleet/ledger.h"

#include <cmath>
#include <random>

#include "service/fleet/schema.h"
#include "tests/unit/catch.h"

namespace hutch {
namespace {

using namespace std::chrono_literals;
using std::chrono::seconds;

// A midnight.
constexpr Time kStart(std::chrono::days(20'000));

// The service's clock has nothing to do with the date.
Instant at(Time date) {
  return {date, ServiceTime(std::chrono::floor<seconds>(date - kStart))};
}

struct EmptyLedger {
  Database database{std::nullopt, fleet_migrations()};
  Ledger ledger{database};
  Tenant ann{"ann"};
  Tenant bob{"bob"};

  Usage total(const Ledger::Filter& filter = {}) const { return ledger.total(filter, at(kStart)); }
};

TEST_CASE_METHOD(EmptyLedger, "workloads of 4 GiB cost what is published, at the default rates") {
  const auto [runs, duration, busy, cents] = GENERATE(table<int, int, int, long>({
      {1'000, 60, 20, 64},
      {1'000, 600, 60, 542},
      {20'000, 180, 30, 3417},
      {50'000, 120, 10, 5347},
      {1'000, 600, 0, 521},
  }));
  for (int run = 0; run < runs; ++run) {
    ledger.record_run("s1", ann, {std::to_string(run), kStart, seconds(duration), seconds(busy)},
                      4 * kGiB);
  }
  CHECK(total().runs == runs);
  CHECK(std::lround(price(total(), Rates()).total() * 100) == cents);
}

TEST_CASE_METHOD(EmptyLedger, "the least CPU charge holds for each run, not for their sum") {
  ledger.record_run("s1", ann, {"busy", kStart, 100s, 100s}, kGiB);
  ledger.record_run("s1", ann, {"idle", kStart + 100s, 100s, 1s}, kGiB);
  CHECK(total().cpu_seconds == 101);
  CHECK(total().billed_cpu_seconds == 105);
}

TEST_CASE_METHOD(EmptyLedger, "a run counts once, by its latest figures") {
  ledger.record_run("s1", ann, {"run", kStart, 10s, 2s}, kGiB);
  ledger.record_run("s1", ann, {"run", kStart, 30s, 6s}, kGiB);
  ledger.record_run("s1", ann, {"run", kStart, 20s, 4s}, kGiB);
  CHECK(total().runs == 1);
  CHECK(total().cpu_seconds == 6);
  CHECK(total().memory_gib_seconds == 30);
  CHECK(ledger.total_of_sandbox("s1", "run", at(kStart)).runs == 0);
}

TEST_CASE_METHOD(EmptyLedger, "usage can be had by item, by tenant and from a time on") {
  ledger.record_run("s1", ann, {"a", kStart, 100s, 40s}, kGiB);
  ledger.record_run("s2", ann, {"b", kStart + 200s, 100s, 20s}, kGiB);
  ledger.record_run("s3", bob, {"c", kStart, 10s, 1s}, kGiB);

  CHECK(total().cpu_seconds == 61);
  CHECK(total({.tenant = ann}).cpu_seconds == 60);
  CHECK(total({.item = "s2"}).cpu_seconds == 20);
  CHECK(total({.item = "s2", .tenant = bob}).runs == 0);
  CHECK(total({.since = kStart + 75s}).cpu_seconds == 10 + 20);
}

TEST_CASE_METHOD(EmptyLedger, "storage is charged for as long as it is held") {
  ledger.record_storage("v1", ann, 2 * kGiB, at(kStart));
  ledger.record_storage("v1", ann, kGiB, at(kStart + 100s));
  const Usage held = ledger.total({}, at(kStart + 150s));
  CHECK(held.stored_bytes == kGiB);
  CHECK(held.storage_gib_seconds == 250);
  CHECK(ledger.total({.since = kStart + 50s}, at(kStart + 150s)).storage_gib_seconds == 150);

  ledger.record_storage("v1", ann, 0, at(kStart + 200s));
  const Usage deleted = ledger.total({}, at(kStart + 1000h));
  CHECK(deleted.stored_bytes == 0);
  CHECK(deleted.storage_gib_seconds == 300);
}

TEST_CASE_METHOD(EmptyLedger, "a step of the date is not charged for") {
  const std::chrono::days step(GENERATE(-40, 40));
  ledger.record_storage("v1", ann, kGiB, at(kStart));
  const Instant stepped{kStart + step, at(kStart + 100s).service};
  CHECK(ledger.total({}, stepped).storage_gib_seconds == 100);
  ledger.record_storage("v1", ann, 2 * kGiB, stepped);
  CHECK(ledger.total({}, at(kStart + 150s)).storage_gib_seconds == 200);
}

TEST_CASE_METHOD(EmptyLedger, "a gibibyte for a month costs the storage rate") {
  ledger.record_storage("v1", ann, kGiB, at(kStart));
  CHECK(price(ledger.total({}, at(kStart + 730h)), {.storage_gib_month = 0.5}).total() == 0.5);
}

TEST_CASE_METHOD(EmptyLedger, "a size that keeps changing adds one row a day") {
  for (int hour = 0; hour <= 48; ++hour) {
    ledger.record_storage("s1", ann, (1 + hour % 2) * kGiB, at(kStart + std::chrono::hours(hour)));
  }
  int64_t rows = 0;
  database.query("SELECT count(*) FROM charges", {}, [&](Row& row) { rows = row.integer(); });
  CHECK(rows == 2);
  CHECK(ledger.total({}, at(kStart + 48h)).storage_gib_seconds == 1.5 * 48 * 3600);
}

TEST_CASE_METHOD(EmptyLedger, "the running totals and a roll-up agree with the charges") {
  std::mt19937 random(1);  // NOLINT(cert-msc*)
  const Time end = kStart + std::chrono::days(200);
  const Instant now{end, ServiceTime(std::chrono::floor<seconds>(end.time_since_epoch()))};
  ledger.record_storage("live", ann, kGiB, now);
  ledger.record_storage("other", bob, kGiB, now);
  ledger.record_storage("other", bob, 3 * kGiB, now);
  ledger.total_of_sandbox("live", "", now);
  for (int run = 0; run < 1000; ++run) {
    const std::string item = run % 10 == 0 ? "live" : std::to_string(run);
    const Time started = kStart + std::chrono::days(random() % 20 * 10) + seconds(random() % 3000);
    for (const seconds length : {10s, 100s}) {
      ledger.record_run(item, run % 2 == 0 ? ann : bob, {std::to_string(run), started, length, 2s},
                        kGiB);
    }
    ledger.add_traffic(item, std::to_string(run), {5, 7});
  }
  const auto figures = [](const Usage& usage) {
    return std::tuple(usage.runs, usage.running_seconds, usage.bytes_received, usage.stored_bytes);
  };
  const auto reports = [&] {
    const Time since = kStart + std::chrono::days(50);
    return std::array{figures(ledger.total({}, now)), figures(ledger.grand_total()),
                      figures(ledger.total({.item = "live"}, now)),
                      figures(ledger.total_of_sandbox("live", "", now)),
                      figures(ledger.total({.tenant = bob, .since = since}, now))};
  };
  const auto rows = [&] {
    int64_t count = 0;
    database.query("SELECT (SELECT count(*) FROM charges) + (SELECT count(*) FROM rollups)", {},
                   [&](Row& row) { count = row.integer(); });
    return count;
  };
  const auto before = reports();
  CHECK(before[0] == std::tuple(1000, 100'000.0, 7000, 4 * kGiB));
  CHECK(before[0] == before[1]);
  CHECK(before[2] == before[3]);

  // The date alone is ahead.
  ledger.roll_up({end, ServiceTime(std::chrono::floor<seconds>(kStart.time_since_epoch()))}, {});
  CHECK(rows() == 1000);
  ledger.roll_up(now, {});
  CHECK(rows() < 550);
  CHECK(reports() == before);
  CHECK(figures(Ledger(database).grand_total()) == before[0]);
  database.verify();
}

}  // namespace
}  // namespace hutch
