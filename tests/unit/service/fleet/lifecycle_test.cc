// Creates, forks, pauses, stops, spares and restarts, on fake sandboxes.

#include <set>

#include "tests/unit/service/fleet/fake_fleet.h"

namespace hutch {
namespace {

using namespace std::chrono_literals;
using std::chrono::days;

TEST_CASE_METHOD(FakeFleet, "a sandbox is found by its tenant's name for it, or by id") {
  const Managed managed = create({.name = "chat", .labels = {{"team", "red"}}});
  CHECK(managed->info().record.created == clock.date());
  CHECK(fleet->find(ann, "chat") == managed);
  CHECK(fleet->find(admin, managed->id()) == managed);
  CHECK(error_of([&] { fleet->find(bob, managed->id()); }).code() == ErrorCode::kSandboxNotFound);
  CHECK(error_of([&] { create({.name = "chat"}); }).code() == ErrorCode::kAlreadyExists);
  CHECK(fleet->create(bob, plain({.name = "chat"})) != managed);
  CHECK(fleet->list(admin, {.labels = {{"team", "red"}}}).sandboxes.size() == 1);
}

TEST_CASE_METHOD(FakeFleet, "a sandbox whose row cannot be written is stopped") {
  // A spare, since a new sandbox could not write its own files either.
  create({.spares = 1});
  pass(1s);
  std::optional<FullDisk> full_disk(std::in_place);
  const Error error = error_of([&] { create({.name = "chat", .spares = 1}); });
  full_disk.reset();
  CHECK(mentions(error, "fleet.db"));
  CHECK(fleet->home().sandbox_ids().size() == 1);
  CHECK(create({.name = "chat"}));
}

TEST_CASE_METHOD(FakeFleet, "get-or-creates that race for one name make one sandbox") {
  constexpr int kCallers = 8;
  Gate starting;
  launcher->at_next(Step::kStart, [&] { starting.block(); });
  std::latch begun(kCallers);
  std::vector<std::future<Fleet::GetOrCreateResult>> calls;
  for (int caller = 0; caller < kCallers; ++caller) {
    calls.push_back(in_thread([&] {
      begun.count_down();
      return fleet->get_or_create(ann, plain({.name = "chat"}));
    }));
  }
  begun.wait();
  starting.wait_for_arrival();
  // Another name does not wait for the first.
  CHECK_NOTHROW(create({.name = "other"}));
  starting.release();

  int created = 0;
  std::set<Managed> obtained;
  for (std::future<Fleet::GetOrCreateResult>& call : calls) {
    const Fleet::GetOrCreateResult result = call.get();
    created += result.created ? 1 : 0;
    obtained.insert(result.managed);
  }
  CHECK(created == 1);
  CHECK(obtained.size() == 1);
  CHECK(launcher->started() == 2);
}

TEST_CASE_METHOD(FakeFleet, "a get-or-create during a stop makes a new sandbox") {
  const Managed old = create({.name = "chat"});
  Gate stopping;
  launcher->at_next(Step::kStop, [&] { stopping.block(); });
  auto stop = in_thread([&] { old->stop(); });
  stopping.wait_for_arrival();
  auto call = in_thread([&] { return fleet->get_or_create(ann, plain({.name = "chat"})); });
  stopping.release();
  stop.get();
  CHECK(call.get().created);

  // A second stop of the old sandbox must not free the new one's name.
  old->stop();
  CHECK(state(fleet->find(ann, "chat")) == kRunning);
}

TEST_CASE_METHOD(FakeFleet, "copies have their parent's policy and labels, and no name") {
  const Managed parent = create({.name = "chat",
                                 .labels = {{"team", "red"}, {"role", "parent"}},
                                 .policy = {.idle_pause = 5s, .spending_cap = 2}});
  const std::vector<Managed> copies =
      fleet->fork(*parent, {.count = 3, .labels = {{"role", "copy"}}, .lease = 30s});
  REQUIRE(copies.size() == 3);
  for (const Managed& copy : copies) {
    const SandboxRecord record = fleet->find(ann, copy->id())->record();
    CHECK_FALSE(record.name);
    CHECK(record.forked_from == parent->id());
    CHECK(record.labels == Labels{{"team", "red"}, {"role", "copy"}});
    CHECK(record.policy == Policy{.idle_pause = 5s, .keep = kKeepUnnamed, .spending_cap = 2});
    CHECK(record.lease.value().term == 30s);
  }
}

TEST_CASE_METHOD(FakeFleet, "a fork makes all of its copies or none") {
  const Managed parent = create();
  fail_next(Step::kStart, /*skipped=*/2);
  CHECK(error_of([&] { fleet->fork(*parent, {.count = 4}); }).code() == ErrorCode::kNoSpace);
  CHECK(listed() == 1);
  CHECK(fleet->home().sandbox_ids() == Names{parent->id()});
}

TEST_CASE_METHOD(FakeFleet, "a stopped sandbox loses its name, and refuses changes") {
  const Managed managed = create({.name = "chat", .lease = 1h});
  managed->stop();
  CHECK(listed() == 0);
  CHECK(error_of([&] { managed->update({}); }).code() == ErrorCode::kSandboxStopped);
  CHECK(error_of([&] { managed->extend_lease(1h); }).code() == ErrorCode::kSandboxStopped);
  CHECK(create({.name = "chat"})->id() != managed->id());
}

TEST_CASE_METHOD(FakeFleet, "an update changes the policy fields that it gives, or nothing") {
  const Managed managed =
      create({.policy = {.idle_pause = 5s, .keep = days(2), .spending_cap = 3}});
  managed->update({.policy = PolicyChange().set(&Policy::keep, std::nullopt)});
  const Policy expected{.idle_pause = 5s, .spending_cap = 3};
  CHECK(managed->record().policy == expected);

  const PolicyChange bad = PolicyChange().set(&Policy::idle_pause, 9s).set(&Policy::keep, days(0));
  CHECK(error_of([&] { managed->update({.policy = bad}); }).code() == ErrorCode::kInvalidArgument);
  CHECK(managed->record().policy == expected);
}

TEST_CASE_METHOD(FakeFleet, "an idle sandbox pauses, unless its idle pause is off") {
  const Managed idle = create({.policy = {.idle_pause = 5s}});
  const Managed never = create();
  pass(4s);
  CHECK(state(idle) == kRunning);
  pass(1s);
  CHECK(state(idle) == kPaused);
  CHECK(state(never) == kRunning);

  // The reason of an earlier pause does not stay.
  idle->pause();
  idle->sandbox().wake();
  pass(5s);
  CHECK(state(idle) == kPaused);
  CHECK(idle->record().pause_reason == PauseReason::kIdle);
}

TEST_CASE_METHOD(FakeFleet, "a task that fails is logged, and tried again after 15 seconds") {
  const Managed managed = create({.policy = {.idle_pause = 1s}});
  fail_next(Step::kPause);
  pass(15s);
  CHECK(logged("chore_failed") == 1);
  CHECK(state(managed) == kRunning);
  pass(1s);
  CHECK(state(managed) == kPaused);
}

TEST_CASE_METHOD(FakeFleet, "spares are started ahead, taken once, and refilled after a delay") {
  create({.spares = 2});
  pass(1s);
  CHECK(fleet->spare_count() == 2);
  CHECK(listed() == 1);

  pass(3s);
  const Managed taken = create({.spares = 2});
  CHECK(launcher->started() == 3);
  CHECK(fleet->usage(ann, {.sandbox = taken->id()}).total.running_seconds == 0);
  fleet->run_housekeeping();
  CHECK(fleet->spare_count() == 1);
  pass(1s);
  CHECK(fleet->spare_count() == 2);

  create({.environment = {{"OTHER", "options"}}, .spares = 2});
  CHECK(fleet->spare_count() == 2);
}

TEST_CASE_METHOD(FakeFleet, "spares have a limit, and are stopped once no create asks for them") {
  create({.spares = options.max_spares + 5});
  clock.advance(10min - 2s);
  pass(1s);
  CHECK(fleet->spare_count() == options.max_spares);
  pass(1s);
  CHECK(fleet->spare_count() == 0);
  CHECK(fleet->home().sandbox_ids().size() == 1);
}

TEST_CASE_METHOD(FakeFleet, "a spare that has crashed is not handed out") {
  const Managed first = create({.spares = 1});
  pass(1s);
  Names ids = fleet->home().sandbox_ids();
  std::erase(ids, first->id());
  launcher->crash(ids.at(0));
  CHECK(state(create({.spares = 1})) == kRunning);
  CHECK(launcher->state(ids.at(0)) == kStopped);
}

TEST_CASE_METHOD(FakeFleet, "after a kill, the next service adopts sandboxes and stops spares") {
  const SandboxRecord running =
      create({.name = "chat", .labels = {{"a", "b"}}, .policy = {.keep = days(2)}, .spares = 2})
          ->record();
  create({.name = "paused"})->pause();
  pass(1s);
  restart();
  CHECK(logged("adopted") == 1);
  CHECK(logged("unused_sandbox_stopped") == 2);
  CHECK(fleet->home().sandbox_ids().size() == 2);

  const SandboxRecord adopted = fleet->find(ann, "chat")->record();
  CHECK(adopted.id == running.id);
  CHECK(adopted.created == running.created);
  CHECK(adopted.labels == running.labels);
  CHECK(adopted.policy == running.policy);
  CHECK(fleet->find(ann, "paused")->record().pause_reason == PauseReason::kRequested);
}

TEST_CASE_METHOD(FakeFleet, "a shutdown pauses sandboxes or leaves them running, as asked") {
  const bool pauses = GENERATE(true, false);
  create({.name = "chat", .spares = 1});
  launcher->crash(create()->id());
  pass(1s);
  fleet->close(pauses ? Fleet::ShutdownMode::kPauseSandboxes : Fleet::ShutdownMode::kLeaveRunning);
  CHECK(fleet->home().sandbox_ids().size() == 2);
  restart();
  const Managed managed = fleet->find(ann, "chat");
  CHECK(state(managed) == (pauses ? kPaused : kRunning));
  CHECK((managed->record().pause_reason == PauseReason::kShutdown) == pauses);
}

TEST_CASE_METHOD(FakeFleet, "a shutdown pauses the others when one sandbox cannot be paused") {
  create();
  create();
  fail_next(Step::kPause);
  CHECK(mentions(error_of([&] { fleet->close(Fleet::ShutdownMode::kPauseSandboxes); }),
                 "1 of the sandboxes could not be paused"));
  CHECK(fleet->list(ann, {.state = kPaused}).sandboxes.size() == 1);
}

TEST_CASE_METHOD(FakeFleet, "a shutdown waits for a create that is under way, and pauses it too") {
  Gate starting;
  launcher->at_next(Step::kStart, [&] { starting.block(); });
  auto creating = in_thread([&] { return create(); });
  starting.wait_for_arrival();
  auto closing = in_thread([&] { fleet->close(Fleet::ShutdownMode::kPauseSandboxes); });
  // No create can get through, and the refusal changes once the shutdown has begun.
  free_disk = 0;
  while (error_of([&] { create(); }).code() == ErrorCode::kHostFull) {
    std::this_thread::yield();
  }
  starting.release();
  closing.get();
  CHECK(state(creating.get()) == kPaused);
}

TEST_CASE_METHOD(FakeFleet, "clients and housekeeping at once leave no sandbox and no row behind") {
  std::atomic<bool> is_done = false;
  auto housekeeping = in_thread([&] {
    while (!is_done) {
      pass(1s);
      fleet->metrics();
      fleet->usage(admin, {});
    }
  });
  const auto client = [&] {
    for (int round = 0; round < 10; ++round) {
      try {
        const Managed managed =
            fleet
                ->get_or_create(
                    ann, plain({.name = "shared", .policy = {.idle_pause = 1s}, .lease = 1s}))
                .managed;
        fleet->fork(*managed, {}).front()->stop();
        managed->update({.labels = {{"round", std::to_string(round)}}});
        managed->pause();
        managed->sandbox().wake();
        managed->stop();
      } catch (const Error& error) {
        // Another client stopped the shared sandbox.
        if (error.code() != ErrorCode::kSandboxStopped) {
          throw;
        }
      }
    }
  };
  std::vector<std::future<void>> clients;
  while (clients.size() < 4) {
    clients.push_back(in_thread(client));
  }
  for (std::future<void>& each : clients) {
    CHECK_NOTHROW(each.get());
  }
  is_done = true;
  housekeeping.get();

  CHECK(listed() == 0);
  CHECK(fleet->home().sandbox_ids().empty());
  CHECK(fleet->usage(admin, {}).total.stored_bytes == 0);
}

TEST_CASE_METHOD(FakeFleet, "with its own threads and the real clock, a fleet ends a lease") {
  options.host_clock = &HostClock::real();
  options.background_threads = true;
  restart();
  std::latch stopping(1);
  launcher->at_next(Step::kStop, [&] { stopping.count_down(); });
  const std::string id = create({.lease = 1s})->id();
  stopping.wait();
  fleet.reset();
  CHECK(launcher->state(id) == kStopped);
}

}  // namespace
}  // namespace hutch
