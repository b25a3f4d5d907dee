// What a fleet deletes by itself, and what it keeps across restarts. These are real sandboxes, but
// paused ones are only files, and so need no guest.

#include <algorithm>

#include "sandbox/home_impl.h"
#include "sandbox/store/run_folder.h"
#include "sandbox/store/store.h"
#include "service/fleet/keys.h"
#include "service/fleet/record_table.h"
#include "service/fleet/schema.h"
#include "service/fleet/snapshots.h"
#include "tests/unit/service/fleet/service.h"

namespace hutch {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;
using std::chrono::days;

struct PausedSandboxes : Service {
  Path in_home(const std::string& name) const { return options.home.path / name; }
  Path folder_of(const std::string& id) const { return in_home("sandboxes") / id; }

  static Manifest manifest() {
    const std::string hash(32, 'a');
    return {.shape = {.memory = 256 * kMiB}, .image = {.name = hash, .hash = hash}};
  }

  void make_files(const std::string& id) const {
    make_private_directories(folder_of(id));
    write_manifest(folder_of(id) / "manifest", manifest(), Durability::kCached);
  }

  // Ends the service, leaves it these paused sandboxes and lets `time` pass on its clock.
  void leave(std::vector<SandboxRecord> records, std::chrono::milliseconds time = {}) {
    if (fleet) {
      fleet->close(Fleet::ShutdownMode::kLeaveRunning);
      fleet.reset();
    }
    Database database(in_home("fleet.db"), fleet_migrations());
    ServiceTime now;
    database.query("SELECT reading FROM clock", {},
                   [&](Row& row) { now = row.time<ServiceTime>(); });
    for (SandboxRecord& record : records) {
      make_files(record.id);
      record.tenant = ann;
      record.last_active = now;
      if (record.lease) {
        record.lease->ends = now + record.lease->term;
      }
      RecordTable(database).insert(record);
    }
    database.execute("UPDATE clock SET reading = ?", {now + time});
  }

  Names sandboxes() const {
    Names ids = fleet->home().sandbox_ids();
    std::ranges::sort(ids);
    return ids;
  }

  SandboxInfo info(const std::string& id) const { return fleet->find(admin, id)->info(); }
};

TEST_CASE_METHOD(PausedSandboxes,
                 "retention and leases end by the service's clock, and not during a call") {
  leave({{.id = "s1expired", .policy = {.keep = days(1)}},
         {.id = "s2kept", .policy = {.keep = days(3)}},
         {.id = "s3named", .name = "chat"},
         {.id = "s4followed", .lease = Lease{1s}},
         {.id = "s5abandoned", .lease = Lease{1s}}},
        days(2));
  restart();
  {
    const ManagedSandbox::Use use(*fleet->find(ann, "s4followed"));
    pass(1s);
    CHECK(sandboxes() == Names{"s2kept", "s3named", "s4followed"});
  }
  CHECK_FALSE(info("s3named").kept_until);
  const auto left = info("s2kept").kept_until.value() - clock.date();
  CHECK(std::chrono::round<std::chrono::hours>(left) == 24h);
  pass(1s);
  CHECK(sandboxes() == Names{"s2kept", "s3named"});
}

TEST_CASE_METHOD(PausedSandboxes,
                 "a lease has its whole term after a crash, and what was left otherwise") {
  const auto hours_left = [&] {
    const auto left = info("s1").lease.value().ends - clock.date();
    return std::chrono::round<std::chrono::hours>(left).count();
  };
  leave({{.id = "s1", .lease = Lease{24h}}}, 20h);
  restart();
  CHECK(hours_left() == 4);

  fleet->find(ann, "s1")->update({.labels = {{"a", "b"}}});
  restart();
  CHECK(hours_left() == 24);
}

TEST_CASE_METHOD(PausedSandboxes,
                 "a renewal holds though the database cannot be written, and a pause fails") {
  leave({{.id = "s1", .lease = Lease{1h}}});
  restart();
  {
    const std::shared_ptr<ManagedSandbox> managed = fleet->find(ann, "s1");
    const FullDisk full_disk;
    managed->extend_lease(24h);
    CHECK(mentions(error_of([&] { managed->pause(); }), "fleet.db"));
    CHECK(managed->extend_lease(std::nullopt).term == 24h);
  }
  fleet->close(Fleet::ShutdownMode::kLeaveRunning);
  restart();
  CHECK(info("s1").lease.value().term == 24h);
}

TEST_CASE_METHOD(PausedSandboxes,
                 "a sandbox that cannot be opened keeps its name, and is tried again") {
  const std::string volume = make_volume(ann, "data");
  leave({{.id = "s1"}, {.id = "s2", .name = "chat"}});
  Manifest writing = manifest();
  writing.volumes = {{.slot = 5, .mount = {.volume_id = volume, .path = "/data"}}};
  for (const char* const id : {"s1", "s2"}) {
    write_manifest(folder_of(id) / "manifest", writing, Durability::kCached);
  }
  restart();
  CHECK(mentions(error_of([&] { fleet->get_or_create(ann, {.name = "chat"}); }), "sandbox s2 has"));

  fleet->find(ann, "s1")->stop();
  pass(1s);
  CHECK(fleet->get_or_create(ann, {.name = "chat"}).managed->id() == "s2");
}

TEST_CASE_METHOD(PausedSandboxes,
                 "a stale database ends no lease or retention, and revives no key") {
  const NewKey key = fleet->keys().create(ann);
  leave({{.id = "s1", .policy = {.keep = days(1)}}, {.id = "s2", .lease = Lease{1h}}});
  const std::string backup = read_file(in_home("fleet.db"));
  restart();
  CHECK(info("s1").kept_until);
  CHECK(info("s2").lease);
  fleet->keys().revoke(key.info.id);
  fleet->find(ann, "s1")->update({.policy = PolicyChange().set(&Policy::keep, days(365))});
  fleet->find(ann, "s2")->pause();
  fleet.reset();

  SECTION("it is from a backup") {
    replace_file(in_home("fleet.db"), backup, Durability::kCached);
  }
  SECTION("its stamp is gone, so that nobody can tell") {
    fs::remove(in_home("fleet.stamp"));
  }
  SECTION("its stamp is damaged") {
    write_file(in_home("fleet.stamp"), "1");
  }
  restart();
  CHECK_FALSE(info("s1").kept_until);
  CHECK_FALSE(info("s2").kept_until);
  CHECK_FALSE(info("s2").lease);
  CHECK(error_of([&] { fleet->keys().authenticate(key.token); }).code() ==
        ErrorCode::kUnauthorized);

  fleet->find(ann, "s1")->update({.policy = PolicyChange().set(&Policy::keep, days(2))});
  restart();
  CHECK(info("s1").kept_until);
}

TEST_CASE_METHOD(PausedSandboxes,
                 "a sandbox without a row is stopped only if it provably served nobody") {
  fleet.reset();
  const auto put = [](const Path& file, const std::string& text) {
    make_private_directories(file.parent_path());
    replace_file(file, text, Durability::kCached);
  };
  for (const char* const id : {"scrashed", "sspare", "ssparebeforeboot"}) {
    make_files(id);
    put(folder_of(id) / "scratch-0", "");
  }
  put(RunFolder(folder_of("sspare")).unclaimed_marker(), "");
  put(folder_of("ssparebeforeboot") / "unclaimed-another-boot", "");
  put(folder_of("slostmanifest") / "scratch-3", "");
  put(folder_of("sstarting") / "scratch-starting", "");

  restart();
  CHECK(sandboxes() == Names{"scrashed", "slostmanifest", "ssparebeforeboot"});
  CHECK_FALSE(info("recovered-scrashed").kept_until);
}

TEST_CASE_METHOD(PausedSandboxes, "a sandbox that has a row is never again taken for unclaimed") {
  fleet.reset();
  make_files("s1");
  restart();
  const Path marker = RunFolder(folder_of("s1")).unclaimed_marker();
  make_marker(marker);
  restart();
  CHECK(sandboxes() == Names{"s1"});
  CHECK_FALSE(fs::exists(marker));
}

TEST_CASE_METHOD(PausedSandboxes, "a named fleet that lost its database finds its sandbox again") {
  fleet.reset();
  options.kind = FleetKind::kNamed;
  options.name = "job";
  restart();
  const std::string id = fleet->home().impl().new_id();
  make_files(id);
  restart();
  CHECK(fleet->find(admin, "job")->id() == id);
}

TEST_CASE_METHOD(PausedSandboxes,
                 "the leftovers of a private fleet go once its lock has, and not before") {
  const FleetOptions private_options{
      .kind = FleetKind::kPrivate, .home = options.home, .admission = {0, 0}};
  const Fleet living(private_options);
  const std::string id = living.home().impl().new_id();
  make_files(id);
  make_files("t0123456789ab00");
  living.home().impl().store().write_snapshot("t0123456789ab01", manifest());
  open_file(in_home("vms/t0123456789ab.lock"), O_WRONLY | O_CREAT);

  const Fleet next(private_options);
  CHECK(sandboxes() == Names{id});
  CHECK(fleet->home().snapshot_ids().empty());
  CHECK_FALSE(fs::exists(in_home("vms/t0123456789ab.lock")));
}

TEST_CASE_METHOD(PausedSandboxes, "a recovered snapshot refuses another shape too") {
  fleet->home().impl().store().write_snapshot("s1", manifest());
  restart();
  const CreateRequest request{.shape = {.memory = 128 * kMiB}, .snapshot = "recovered-s1"};
  CHECK(mentions(error_of([&] { fleet->create(admin, request); }), "leave the shape out"));
}

TEST_CASE_METHOD(PausedSandboxes,
                 "a pause by hand ends the wait for memory, and a shutdown does not") {
  leave({{.id = "s1", .pause_reason = PauseReason::kHostMemory},
         {.id = "s2", .pause_reason = PauseReason::kHostMemory}});
  restart();
  fleet->find(ann, "s1")->pause();
  fleet->close(Fleet::ShutdownMode::kPauseSandboxes);
  CHECK(info("s1").record.pause_reason == PauseReason::kRequested);
  CHECK(info("s2").record.pause_reason == PauseReason::kHostMemory);
}

}  // namespace
}  // namespace hutch
