#include "service/fleet/database.h"

#include <array>

#include "base/temporary_folder.h"
#include "service/fleet/record_table.h"
#include "service/fleet/schema.h"
#include "tests/unit/catch.h"

namespace hutch {
namespace {

using namespace std::chrono_literals;

constexpr auto kHistory = std::to_array<std::string_view>({
    "CREATE TABLE pets (name TEXT)",
    "ALTER TABLE pets ADD COLUMN legs INTEGER DEFAULT 4",
    "CREATE TABLE toys (name TEXT); this is not SQL",
});

Database::Migrations history_up_to(size_t version) {
  return std::span(kHistory).first(version);
}

int64_t single_integer(Database& database, std::string_view sql) {
  int64_t value = -1;
  database.query(sql, {}, [&](Row& row) { value = row.integer(); });
  return value;
}

TEST_CASE("an older database is migrated with its rows, and a newer one is refused") {
  const TemporaryFolder folder;
  const Path path = folder.path() / "test.db";
  {
    Database first(path, history_up_to(1));
    first.execute("INSERT INTO pets VALUES ('rabbit')");
  }
  {
    Database second(path, history_up_to(2));
    CHECK(single_integer(second, "SELECT legs FROM pets WHERE name = 'rabbit'") == 4);
  }

  const Error error = error_of([&] { Database(path, history_up_to(1)); });
  CHECK(error.code() == ErrorCode::kUnsupported);
  CHECK(mentions(error, "has version 2"));
  Database unharmed(path, history_up_to(2));
  CHECK(single_integer(unharmed, "SELECT count(*) FROM pets") == 1);
}

TEST_CASE("a migration that fails leaves the version before it") {
  const TemporaryFolder folder;
  const Path path = folder.path() / "test.db";
  error_of([&] { Database(path, history_up_to(3)); });

  Database database(path, history_up_to(2));
  CHECK(single_integer(database, "PRAGMA user_version") == 2);
  CHECK(single_integer(database, "SELECT count(*) FROM sqlite_schema WHERE name = 'toys'") == 0);
}

TEST_CASE("a file that is not a database is named and left as it is") {
  const TemporaryFolder folder;
  const Path path = folder.path() / "test.db";
  const std::string junk(8192, 'x');
  replace_file(path, junk, Durability::kCached);

  CHECK(mentions(error_of([&] { Database(path, history_up_to(1)); }), path.string()));
  CHECK(read_file(path) == junk);
}

TEST_CASE("a transaction that throws is undone, with those inside it") {
  Database database(std::nullopt, history_up_to(1));
  const auto add_pet = [&] { database.execute("INSERT INTO pets VALUES ('hare')"); };
  const auto add_and_fail = [&] {
    database.transaction([&] {
      database.transaction(add_pet);
      throw Error(ErrorCode::kConflict, "no");
    });
  };

  error_of(add_and_fail);
  CHECK(single_integer(database, "SELECT count(*) FROM pets") == 0);

  database.transaction([&] {
    add_pet();
    error_of(add_and_fail);
  });
  CHECK(single_integer(database, "SELECT count(*) FROM pets") == 1);
}

TEST_CASE("a full database refuses the write and works again once there is room") {
  Database database(std::nullopt, history_up_to(1));
  const auto add_large_pet = [&] {
    database.transaction([&] { database.execute("INSERT INTO pets VALUES (zeroblob(100000))"); });
  };
  database.execute("PRAGMA max_page_count = 4");
  CHECK(error_of(add_large_pet).code() == ErrorCode::kNoSpace);

  database.execute("PRAGMA max_page_count = 1000");
  add_large_pet();
  CHECK(single_integer(database, "SELECT count(*) FROM pets") == 1);
}

TEST_CASE("checkpoints keep the write-ahead log from growing") {
  const TemporaryFolder folder;
  const Path path = folder.path() / "test.db";
  Database database(path, history_up_to(1));
  for (int round = 0; round < 20; ++round) {
    database.execute("INSERT INTO pets VALUES (zeroblob(1000000))");
    if (database.has_long_log()) {
      database.checkpoint();
    }
  }
  CHECK(std::filesystem::file_size(path.string() + "-wal") < 6'000'000);
  CHECK(single_integer(database, "SELECT count(*) FROM pets") == 20);
}

TEST_CASE("records come back as they were written") {
  Database database(std::nullopt, fleet_migrations());
  RecordTable table(database);
  SandboxRecord plain{.id = "s1", .tenant = {"ann"}};
  SandboxRecord full{
      .id = "s2",
      .tenant = {"o'neil"},
      .name = "'; DROP TABLE sandboxes; -- 名前",
      .labels = {{"chat", "42"}, {"empty", ""}},
      .policy = {.idle_pause = 0s, .keep = std::chrono::days(365), .spending_cap = 0.125},
      .lease = Lease{.term = 30s, .ends = ServiceTime(1'800'000'030'500ms)},
      .forked_from = "s1",
      .created = Time(1'800'000'000'000ms),
      .last_active = ServiceTime(1'800'000'001'000ms),
      .pause_reason = PauseReason::kSpendingCap,
  };
  table.insert(plain);
  table.insert(full);
  CHECK(table.load() == std::vector{plain, full});

  SandboxRecord changed = full;
  changed.labels = {{"chat", "43"}};
  changed.lease.reset();
  changed.policy = {};
  table.update(full, changed);
  CHECK(table.load() == std::vector{plain, changed});

  SECTION("an update does not bring back an erased record") {
    table.erase(changed.id);
    table.update(changed, full);
    CHECK(table.load() == std::vector{plain});
    CHECK(single_integer(database, "SELECT count(*) FROM labels") == 0);
  }

  SECTION("a serial is never used twice, so that a cursor skips no new sandbox") {
    table.erase(changed.id);
    SandboxRecord next{.id = "s3", .tenant = {"ann"}};
    table.insert(next);
    CHECK(next.serial > changed.serial);
  }
}

}  // namespace
}  // namespace hutch
