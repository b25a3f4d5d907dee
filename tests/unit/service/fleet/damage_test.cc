// The database under flipped bits and failed syncs.

#include <sys/syscall.h>

#include "service/fleet/catalog.h"
#include "service/fleet/keys.h"
#include "service/fleet/ledger.h"
#include "service/fleet/record_table.h"
#include "service/fleet/revocations.h"
#include "service/fleet/schema.h"
#include "tests/unit/service/fleet/service.h"

namespace {
thread_local bool next_fsync_fails = false;
}  // namespace

// Takes the place of libc's in this program.
extern "C" int fsync(int fd) {
  if (std::exchange(next_fsync_fails, false)) {
    errno = EIO;
    return -1;
  }
  return static_cast<int>(::syscall(SYS_fsync, fd));
}

namespace hutch {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;

void put(const Path& file, std::string_view contents) {
  replace_file(file, contents, Durability::kCached);
}

struct Stored {
  Stored() {
    Database database(path, fleet_migrations());
    token = Keys(database, revocations).create({"ann"}).token;
    SandboxRecord record{.id = "s1",
                         .tenant = {"ann"},
                         .name = "chat",
                         .labels = {{"team", "red"}},
                         .policy = {.keep = std::chrono::days(7), .spending_cap = 5},
                         .lease = Lease{30s, ServiceTime(1000s)}};
    RecordTable(database).insert(record);
    Catalog(database, "volume", ErrorCode::kNotFound).insert({.id = "s2", .tenant = {"bob"}});
    Ledger(database).record_run("s1", {"ann"}, {"run", Time(1000s), 10s, 2s}, kGiB);
    Ledger(database).record_storage("s1", {"ann"}, kGiB, {Time(1000s), ServiceTime(1000s)});
    database.execute(
        "INSERT INTO previews (label, sandbox, port, public) VALUES ('abc', 's1', 80, 0)");
  }

  // All that a service would go by.
  auto served(Database& database) const {
    const Usage usage =
        Ledger(database).total({.tenant = Tenant{"ann"}}, {Time(2000s), ServiceTime(2000s)});
    std::vector<int64_t> numbers;
    const auto keep = [&](Row& row) { numbers.push_back(row.integer()); };
    database.query("SELECT port, intact FROM checked_previews WHERE label = 'abc'", {}, keep);
    database.query("SELECT reading, intact FROM checked_clock", {}, keep);
    return std::tuple(RecordTable(database).load(),
                      Keys(database, revocations).authenticate(token).tenant,
                      Catalog(database, "volume", ErrorCode::kNotFound).find({"bob"}, "s2").tenant,
                      price(usage, {.storage_gib_month = 1}).total(), numbers);
  }

  TemporaryFolder folder;
  Path path = folder.path() / "fleet.db";
  Path log = folder.path() / "fleet.db-wal";
  Revocations revocations{{}};
  std::string token;
};

void flip_bits(Stored& stored, size_t stride) {
  const auto open_and_read = [&] {
    Database database(stored.path, fleet_migrations());
    return stored.served(database);
  };
  const auto expected = open_and_read();
  const std::string whole = read_file(stored.path);
  size_t seen = 0;
  size_t refused = 0;
  for (size_t at = 0; at < whole.size(); ++at) {
    // Most of each page is free space.
    const bool is_in_use = whole.substr(at, 8).find_first_not_of('\0') != std::string::npos;
    if (!is_in_use || ++seen % stride != 0) {
      continue;
    }
    std::string damaged = whole;
    damaged[at] = static_cast<char>(damaged[at] ^ (1 << (seen / stride % 8)));
    fs::remove(stored.log);
    put(stored.path, damaged);
    INFO("byte " << at);
    try {
      const bool is_right = open_and_read() == expected;
      CHECK(is_right);
    } catch (const Error& error) {
      CHECK(mentions(error, stored.path.native()));
      ++refused;
    }
  }
  CHECK(refused > seen / stride / 2);
}

TEST_CASE_METHOD(Stored, "a flipped bit in the database is reported, or changes nothing") {
  flip_bits(*this, 23);
}

TEST_CASE_METHOD(Stored, "so is one in each of its bytes", "[.]") {
  flip_bits(*this, 1);
}

TEST_CASE_METHOD(
    Stored, "a row that is damaged under a service is neither served nor given a new checksum") {
  Database database(path, fleet_migrations());
  const std::string whole = read_file(path);
  std::string damaged = whole;
  for (size_t at = 0; (at = damaged.find("ann", at)) != std::string::npos;) {
    damaged[at] = 'c';
  }
  write_file(path, damaged);
  // This also empties SQLite's cache.
  CHECK(mentions(error_of([&] { database.verify(); }), "is damaged"));
  CHECK(mentions(error_of([&] { Keys(database, revocations).authenticate(token); }), "table keys"));
  CHECK(mentions(error_of([&] { RecordTable(database).load(); }), "table sandboxes"));
  CHECK(mentions(error_of([&] { Ledger(database).total({}, {}); }), "table charges"));
  CHECK(mentions(error_of([&] { RecordTable(database).keep_all_until_stopped(); }), "is damaged"));

  write_file(path, whole);
  database.verify();
  CHECK(Keys(database, revocations).authenticate(token).tenant.name == "ann");
}

TEST_CASE_METHOD(Stored, "no damage to the log of a killed service brings a revoked key back") {
  Database database(path, fleet_migrations());
  Keys keys(database, revocations);
  const NewKey key = keys.create({"bob"});
  keys.revoke(key.info.id);
  const std::string main_file = read_file(path);
  const std::string frames = read_file(log);

  for (size_t at = 0; at < frames.size(); at += 2000) {
    const TemporaryFolder copy;
    std::string damaged = frames;
    damaged[at] ^= 1;
    put(copy.path() / "fleet.db", main_file);
    put(copy.path() / "fleet.db-wal", damaged);
    Database reopened(copy.path() / "fleet.db", fleet_migrations());
    CHECK(Keys(reopened, revocations).list().size() == 1);
  }
}

TEST_CASE_METHOD(Stored, "a backup beside the log of a later database is refused") {
  const TemporaryFolder copy;
  fs::copy(path, copy.path());
  const Database database(path, fleet_migrations());
  fs::copy(log, copy.path());
  CHECK(mentions(error_of([&] { Database(copy.path() / "fleet.db", fleet_migrations()); }),
                 "older than its write-ahead log"));
}

TEST_CASE_METHOD(Stored, "after a failed sync of the log, the next one does not rely on the log") {
  Database database(path, fleet_migrations());
  RecordTable(database).erase("s1");
  next_fsync_fails = true;
  CHECK(mentions(error_of([&] { database.sync(); }), "fleet.db-wal"));
  database.sync();

  const TemporaryFolder copy;
  fs::copy(path, copy.path());
  Database without_log(copy.path() / "fleet.db", fleet_migrations());
  CHECK(RecordTable(without_log).load().empty());
}

}  // namespace
}  // namespace hutch
