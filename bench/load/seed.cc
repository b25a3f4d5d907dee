#include "bench/load/seed.h"

#include <algorithm>

#include "base/random.h"
#include "sandbox/store/run_folder.h"
#include "sandbox/store/store.h"
#include "service/fleet/record_table.h"
#include "service/fleet/schema.h"

namespace hutch::bench {

void seed_sandboxes(const Path& home, const std::string& original, uint64_t total,
                    const std::function<void()>& check_in) {
  const Store store(home);
  const std::string manifest =
      read_file(RunFolder(store.path_of(Store::Kind::kSandbox, original)).manifest());
  Database database(home / "fleet.db", fleet_migrations());
  RecordTable table(database);
  const std::vector<SandboxRecord> records = table.load();
  SandboxRecord copy = records.front();
  database.transaction([&] {
    for (uint64_t count = records.size(); count < total; ++count) {
      check_in();
      copy.id = original.front() + random_id();
      const RunFolder folder(store.path_of(Store::Kind::kSandbox, copy.id));
      make_private_directories(folder.path());
      write_file(folder.manifest(), manifest);
      table.insert(copy);
      database.execute(
          "INSERT INTO holdings (item, owner, bytes, since) "
          "SELECT ?, owner, bytes, since FROM holdings WHERE item = ?",
          {copy.id, original});
    }
  });
  database.checkpoint();
}

void seed_charges(const Path& home, const std::string& original, uint64_t count,
                  const std::function<void()>& check_in) {
  constexpr uint64_t kBatch = 100'000;
  const int64_t spacing =
      std::chrono::days(60) / std::chrono::milliseconds(1) / std::max<uint64_t>(count, 1);
  Database database(home / "fleet.db", fleet_migrations());
  for (uint64_t first = 0; first < count; first += kBatch) {
    check_in();
    database.execute(R"(
        WITH RECURSIVE copies (number) AS (
            SELECT ?1 UNION ALL SELECT number + 1 FROM copies WHERE number + 1 < ?2),
        run AS MATERIALIZED (SELECT * FROM charges WHERE item = ?3 AND runs = 1 LIMIT 1)
        INSERT INTO charges (item, period, owner, started, ended, runs, running_seconds, cpu_seconds,
                             billed_cpu_seconds, memory_gib_seconds)
        SELECT format('t%012x', number), period, owner, started - (?4 - number) * ?5,
               ended - (?4 - number) * ?5, runs, running_seconds, cpu_seconds, billed_cpu_seconds,
               memory_gib_seconds
        FROM run, copies)",
                     {first, std::min(first + kBatch, count), original, count, spacing});
    database.checkpoint();
  }
}

}  // namespace hutch::bench
