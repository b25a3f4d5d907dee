#include "tests/unit/service/fleet/fake_fleet.h"

namespace hutch {
namespace {

using namespace std::chrono_literals;

TEST_CASE_METHOD(FakeFleet, "when a lease ends, a named sandbox pauses and any other stops") {
  const Managed named = create({.name = "chat", .lease = 5s});
  const Managed unnamed = create({.lease = 5s});
  CHECK(named->info().lease.value().ends == clock.date() + 5s);
  pass(4s);
  CHECK(state(named) == kRunning);
  CHECK(state(unnamed) == kRunning);
  pass(1s);
  CHECK(state(named) == kPaused);
  CHECK(state(unnamed) == kStopped);
  CHECK(named->record().pause_reason == PauseReason::kLeaseEnded);
  CHECK(error_of([&] { named->extend_lease(5s); }).code() == ErrorCode::kConflict);
  CHECK(fleet->get_or_create(ann, {.name = "chat", .lease = 7s}).managed->info().lease);
}

TEST_CASE_METHOD(FakeFleet, "a renewal counts from now, and never shortens the lease") {
  const Managed managed = create({.lease = 5s});
  pass(4s);
  const Time ends = clock.date() + 5s;
  CHECK(managed->extend_lease(std::nullopt).ends == ends);
  CHECK(managed->extend_lease(1s).ends == ends);
  pass(4s);
  CHECK(state(managed) == kRunning);
  pass(1s);
  CHECK(state(managed) == kStopped);
}

TEST_CASE_METHOD(FakeFleet, "a lease outlasts a call by its term or a minute, whichever is less") {
  const auto [term, grace] =
      GENERATE(table<std::chrono::seconds, std::chrono::seconds>({{3s, 3s}, {70s, 60s}}));
  const Managed managed = create({.lease = term});
  {
    const ManagedSandbox::Use call(*managed);
    pass(term + 1s);
  }
  pass(grace - 1s);
  CHECK(state(managed) == kRunning);
  pass(1s);
  CHECK(state(managed) == kStopped);
}

TEST_CASE_METHOD(FakeFleet, "a strict lease ends during a call") {
  const Managed managed = create({.policy = {.has_strict_lease = true}, .lease = 3s});
  const ManagedSandbox::Use call(*managed);
  pass(2s);
  CHECK(state(managed) == kRunning);
  pass(1s);
  CHECK(state(managed) == kStopped);
}

TEST_CASE_METHOD(FakeFleet, "without autoWake, only a wake undoes the pause at a lease's end") {
  const Policy policy{.pauses_at_lease_end = true, .auto_wake = false, .wake_lease = 7s};
  const Managed managed = create({.policy = policy, .lease = 3s});
  managed->pause_for(PauseReason::kShutdown);
  managed->sandbox().wake();
  pass(3s);
  CHECK(state(managed) == kPaused);
  CHECK(error_of([&] { managed->sandbox().wake(); }).code() == ErrorCode::kConflict);
  managed->wake(WakeMode::kResume, {});
  CHECK(managed->info().lease.value().ends == clock.date() + 7s);

  // A pause that is asked for counts even if Hutch had made one of its own.
  managed->pause_for(PauseReason::kShutdown);
  managed->pause();
  CHECK(error_of([&] { managed->sandbox().wake(); }).code() == ErrorCode::kConflict);
}

TEST_CASE_METHOD(FakeFleet, "a renewal after the lease's end is found due still comes in time") {
  const Managed managed =
      create({.name = GENERATE(std::optional<std::string>(), "chat"), .lease = 2s});
  clock.advance(2s);
  REQUIRE(std::ranges::count(managed->review(), HousekeepingTask::kEndLease) == 1);
  managed->extend_lease(std::nullopt);
  managed->perform(HousekeepingTask::kEndLease);
  CHECK(state(managed) == kRunning);
}

TEST_CASE_METHOD(FakeFleet, "a renewal is refused once the lease's end has begun to stop it") {
  const Managed managed = create({.lease = 1s});
  Gate stopping;
  launcher->at_next(Step::kStop, [&] { stopping.block(); });
  auto housekeeping = in_thread([&] { pass(1s); });
  stopping.wait_for_arrival();
  CHECK_THROWS_AS(managed->extend_lease(1h), Error);
  stopping.release();
  housekeeping.get();
  CHECK(state(managed) == kStopped);
}

TEST_CASE_METHOD(FakeFleet, "a named sandbox keeps a renewal that comes during its lease's pause") {
  const Managed managed = create({.name = "chat", .lease = 1s});
  Gate pausing;
  launcher->at_next(Step::kPause, [&] { pausing.block(); });
  auto housekeeping = in_thread([&] { pass(1s); });
  pausing.wait_for_arrival();
  CHECK_NOTHROW(managed->extend_lease(1h));
  pausing.release();
  housekeeping.get();
  CHECK(managed->info().lease.value().term == 1h);
}

TEST_CASE_METHOD(FakeFleet, "in a race with the lease's end, a renewal succeeds only if it holds") {
  for (int round = 0; round < 30; ++round) {
    const Managed managed = create({.lease = 1s});
    fleet->run_housekeeping();
    clock.advance(1s);
    std::latch both_ready(2);
    auto ending = in_thread([&] {
      both_ready.arrive_and_wait();
      managed->perform(HousekeepingTask::kEndLease);
    });
    both_ready.arrive_and_wait();
    bool is_renewed = true;
    try {
      managed->extend_lease(1h);
    } catch (const Error&) {
      is_renewed = false;
    }
    ending.get();
    CHECK(state(managed) == (is_renewed ? kRunning : kStopped));
  }
}

TEST_CASE_METHOD(FakeFleet, "a pause ends the lease, unless the pause fails") {
  const Managed managed = create({.lease = 2s});
  fail_next(Step::kPause);
  CHECK(error_of([&] { managed->pause(); }).code() == ErrorCode::kNoSpace);
  CHECK(managed->info().lease);

  managed->pause();
  pass(3s);
  CHECK(state(managed) == kPaused);
  CHECK_FALSE(managed->info().lease);
}

TEST_CASE_METHOD(FakeFleet, "a lease stays until the pause that ends it has succeeded") {
  const Managed managed = create({.name = "chat", .lease = 1s});
  fail_next(Step::kPause);
  pass(1s);
  CHECK(managed->info().lease);
  pass(15s);
  CHECK(state(managed) == kPaused);
  CHECK_FALSE(managed->info().lease);
}

TEST_CASE_METHOD(FakeFleet,
                 "a lease has its term again after a time when it could not be renewed") {
  const std::string id = create({.lease = 5s})->id();
  pass(4s);
  SECTION("the service was stalled, or its host asleep") {
    clock.advance(1h);
  }
  SECTION("the service was overloaded") {
    fleet->note_outage();
  }
  SECTION("the service was shut down") {
    fleet->close(Fleet::ShutdownMode::kLeaveRunning);
    fleet.reset();
    clock.advance(24h);
    restart();
  }
  SECTION("the service was killed") {
    fleet.reset();
    clock.advance(24h);
    restart();
  }
  fleet->run_housekeeping();
  pass(4s);
  CHECK(launcher->state(id) == kRunning);
  pass(1s);
  CHECK(launcher->state(id) == kStopped);
}

TEST_CASE_METHOD(FakeFleet, "a step of the date neither ends nor prolongs a lease") {
  const Managed managed = create({.lease = 3s});
  clock.step_date(std::chrono::days(GENERATE(-40, 40)));
  CHECK(managed->info().lease.value().ends == clock.date() + 3s);
  pass(2s);
  CHECK(state(managed) == kRunning);
  pass(1s);
  CHECK(state(managed) == kStopped);
}

}  // namespace
}  // namespace hutch
