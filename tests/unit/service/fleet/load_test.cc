// What a fleet does about many sandboxes, greedy tenants and stuck monitors.

#include <set>

#include "service/fleet/database.h"
#include "service/fleet/descriptors.h"
#include "service/fleet/record_table.h"
#include "service/fleet/schema.h"
#include "service/fleet/sessions.h"
#include "service/fleet/start_queue.h"
#include "tests/unit/service/fleet/fake_fleet.h"

namespace hutch {
namespace {

using namespace std::chrono_literals;

TEST_CASE_METHOD(FakeFleet, "rounds, scrapes and narrow lists look at no sandbox that rests") {
  const Managed paused = create({.labels = {{"team", "a"}}});
  const Managed crashed = create();
  paused->pause();
  launcher->crash(crashed->id());
  pass(5s);

  bool has_looked = false;
  launcher->at_next(Step::kAfterStatus, [&] { has_looked = true; });
  pass(5s);
  const std::string metrics = fleet->metrics();
  CHECK(metrics.find("hutch_sandboxes{state=\"paused\"} 1\n") != std::string::npos);
  CHECK(metrics.find("hutch_sandboxes{state=\"crashed\"} 1\n") != std::string::npos);
  CHECK(fleet->list(bob, {}).sandboxes.empty());
  CHECK(fleet->list(ann, {.labels = {{"team", "b"}}}).sandboxes.empty());
  CHECK_FALSE(has_looked);

  CHECK(fleet->list(ann, {.state = kCrashed}).sandboxes.size() == 1);
  paused->update({.labels = {{"team", "b"}}});
  CHECK(fleet->list(ann, {.labels = {{"team", "b"}}}).sandboxes.size() == 1);
  pass(5s);
  paused->sandbox().wake();
  CHECK(fleet->list(ann, {.state = kRunning}).sandboxes.size() == 1);
}

TEST_CASE_METHOD(FakeFleet, "a sandbox that is waking during a round is still watched afterwards") {
  const Managed managed = create({.policy = {.idle_pause = 10s}});
  managed->pause();
  pass(5s);
  launcher->at_next(Step::kWake, [&] { in_thread([&] { pass(2s); }).get(); });
  managed->sandbox().wake();
  pass(15s);
  CHECK(state(managed) == kPaused);
}

TEST_CASE_METHOD(FakeFleet, "a pause that overlaps a wake gives its own reason") {
  const Managed managed = create();
  managed->pause();
  Gate waking;
  launcher->at_next(Step::kWake, [&] { waking.block(); });
  auto wake = in_thread([&] { managed->sandbox().wake(); });
  waking.wait_for_arrival();
  // The pause has seen a sandbox that is not running.
  launcher->at_next(Step::kAfterStatus, [&] { waking.release(); });
  managed->pause_for(PauseReason::kShutdown);
  wake.get();
  CHECK(state(managed) == kPaused);
  CHECK(managed->record().pause_reason == PauseReason::kShutdown);
}

TEST_CASE_METHOD(FakeFleet, "a shutdown pauses the others while one sandbox's wake is stuck") {
  const Managed stuck = create();
  const Managed other = create();
  stuck->pause();
  Gate waking;
  launcher->at_next(Step::kWake, [&] { waking.block(); });
  auto wake = in_thread([&] { stuck->sandbox().wake(); });
  waking.wait_for_arrival();
  launcher->at_next(Step::kPause, [&] { waking.release(); });
  fleet->close(Fleet::ShutdownMode::kPauseSandboxes);
  wake.get();
  for (const Managed& managed : {stuck, other}) {
    CHECK(state(managed) == kPaused);
    CHECK(managed->record().pause_reason == PauseReason::kShutdown);
  }
}

TEST_CASE_METHOD(FakeFleet, "a lease does not end while its renewals are refused") {
  const Managed managed = create({.lease = 10s});
  for (int second = 0; second < 30; ++second) {
    fleet->note_refusal(ann, managed->id());
    pass(1s);
  }
  CHECK(listed() == 1);
  for (int second = 0; second < 30; ++second) {
    fleet->note_refusal(bob, managed->id());
    pass(1s);
  }
  CHECK(listed() == 0);
}

TEST_CASE_METHOD(FakeFleet, "a stuck monitor delays neither the start nor another sandbox") {
  const std::array ids{create()->id(), create()->id(), create()->id()};
  Gate stuck;
  launcher->at_next(Step::kRecover, [&] { stuck.block(); });
  restart();
  std::multiset<ErrorCode> errors;
  for (const std::string& id : ids) {
    try {
      fleet->find(ann, id);
    } catch (const Error& error) {
      errors.insert(error.code());
      CHECK(error_of([&] { fleet->find(bob, id); }).code() == ErrorCode::kSandboxNotFound);
    }
  }
  CHECK(errors == std::multiset{ErrorCode::kBusy});
  stuck.release();
  pass(1s);
  CHECK(listed() == 3);
}

TEST_CASE_METHOD(FakeFleet, "tenants that want all the spares get equal shares") {
  const CreateRequest request = plain({.spares = 8});
  const auto spares_taken_by = [&](const Tenant& tenant) {
    int taken = -1;
    for (const size_t started = launcher->started(); launcher->started() == started; ++taken) {
      fleet->create(tenant, request);
    }
    return taken;
  };
  fleet->create(ann, request);
  pass(2s);
  CHECK(fleet->spare_count() == 8);
  fleet->create(bob, request);
  pass(2s);
  CHECK(spares_taken_by(bob) == 4);
  CHECK(spares_taken_by(ann) == 4);
}

TEST_CASE_METHOD(FakeFleet, "one tenant's sandboxes cannot take all the descriptors") {
  fleet.reset();
  options.backends.descriptors = std::make_shared<FairShare>(10 * kDescriptorsPerRun);
  restart();
  std::vector<Managed> anns;
  const Error refusal = error_of([&] {
    for (;;) {
      anns.push_back(create());
    }
  });
  CHECK(refusal.code() == ErrorCode::kTooManyRequests);
  CHECK(mentions(refusal, "RLIMIT_NOFILE"));
  anns.front()->pause();
  anns.push_back(create());
  CHECK(error_of([&] { anns.front()->sandbox().wake(); }).code() == ErrorCode::kHostFull);
  CHECK_NOTHROW(fleet->create(bob, plain()));
}

TEST_CASE("one tenant cannot fill the queue for starts") {
  StartQueue queue;
  std::vector<FairShare::Claim> places;
  const Error refusal = error_of([&] {
    for (;;) {
      places.push_back(queue.take_place({"ann"}));
    }
  });
  CHECK(refusal.code() == ErrorCode::kTooManyRequests);
  CHECK(queue.take_place({"bob"}));
}

TEST_CASE_METHOD(FakeFleet, "a session has one sandbox from its first need, and ends with it") {
  const std::string session = fleet->sessions().begin(ann);
  restart();
  Sessions& sessions = fleet->sessions();
  CHECK(sessions.sandbox_of(ann, session).empty());
  CHECK(error_of([&] { sessions.sandbox_of(bob, session); }).code() == ErrorCode::kNotFound);

  const auto obtain = [&] {
    return sessions.obtain_sandbox(ann, session, [&] { return create()->id(); });
  };
  auto first = in_thread(obtain);
  const std::string id = obtain();
  CHECK(first.get() == id);
  CHECK(listed() == 1);
  fleet->find(ann, id)->stop();
  CHECK(error_of(obtain).code() == ErrorCode::kNotFound);
}

TEST_CASE("a session from before the upgrade keeps its sandbox") {
  const TemporaryFolder folder;
  const Path file = folder.path() / "fleet.db";
  {
    Database old(file, fleet_migrations().first(3));
    old.execute(
        "INSERT INTO sandboxes (id, owner, created, last_active, pause_reason, idle_pause_seconds, "
        "keep_days, lease_seconds, lease_ends) VALUES ('s1', 'ann', 0, 0, 'idle', 0, 30, 0, 0)");
    old.execute("INSERT INTO labels (sandbox, key, value) VALUES ('s1', 'mcp', 'session')");
  }
  Database database(file, fleet_migrations());
  CHECK(Sessions(database).sandbox_of({"ann"}, "s1") == "s1");
}

TEST_CASE("a long report holds up no other use of the database") {
  const TemporaryFolder folder;
  Database database(folder.path() / "fleet.db", fleet_migrations());
  const auto count = [](Database& connection) {
    int64_t rows = -1;
    connection.query("SELECT count(intact) FROM checked_sessions", {},
                     [&](Row& row) { rows = row.integer(); });
    return rows;
  };
  database.read_apart("ann", [&](Database& reader) {
    CHECK(count(reader) == 0);
    in_thread([&] {
      Sessions(database).begin({"bob"});
      database.sync();
    }).get();
    CHECK(count(reader) == 0);
  });
  database.checkpoint();
  database.read_apart("ann", [&](Database& reader) { CHECK(count(reader) == 1); });
}

}  // namespace
}  // namespace hutch
