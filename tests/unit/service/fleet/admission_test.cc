// What the host's memory and disk admit, and what happens when memory runs short.

#include "service/fleet/admission.h"

#include "base/format.h"
#include "service/fleet/memory_guard.h"
#include "service/fleet/snapshots.h"
#include "tests/unit/service/fleet/fake_fleet.h"

namespace hutch {
namespace {

using namespace std::chrono_literals;

struct Host {
  FakeClock clock;
  Headroom headroom{.memory = kGiB + 10 * Admission::kStartingMemory, .disk = 2 * kGiB};
  Admission admission{
      {.min_free_memory = kGiB, .min_free_disk = kGiB}, [this] { return headroom; }, clock};

  Error refusal(uint32_t sandboxes) {
    return error_of([&] { Admission::Ticket(admission, sandboxes); });
  }
};

TEST_CASE_METHOD(Host, "sandboxes that are starting count against the memory that is left") {
  CHECK(refusal(11).code() == ErrorCode::kHostFull);
  {
    const Admission::Ticket ten(admission, 10);
    CHECK(mentions(refusal(1), "short of memory"));
    CHECK(
        mentions(error_of([&] { Admission::Ticket(admission, 1, Admission::Ticket::Kind::kWake); }),
                 "short of memory"));
    CHECK_NOTHROW(admission.admit_storage());
  }
  CHECK_NOTHROW(Admission::Ticket(admission, 10));
}

TEST_CASE_METHOD(Host, "a short disk refuses what would add to it, but not a wake") {
  headroom.disk = kGiB - 1;
  CHECK(mentions(refusal(1), "short of disk"));
  CHECK(error_of([&] { admission.admit_storage(); }).code() == ErrorCode::kHostFull);
  CHECK_NOTHROW(Admission::Ticket(admission, 1, Admission::Ticket::Kind::kWake));
}

TEST_CASE_METHOD(Host, "a cgroup above the monitors counts, with floors that suit its size") {
  headroom.total_memory = 16 * kGiB;
  CHECK(admission.memory_margin() == static_cast<int64_t>(headroom.memory - kGiB / 2));

  const TemporaryFolder slice;
  make_private_directories(slice.path() / "monitors");
  const auto set = [&](const std::string& file, const std::string& text) {
    replace_file(slice.path() / file, text + "\n", Durability::kCached);
    headroom.cgroups =
        measure_headroom("/", cgroups_above_monitors(slice.path() / "monitors")).cgroups;
  };
  set("monitors/memory.max", "max");
  set("memory.stat", fmt::format("file 9\ninactive_file {0}\nactive_file {0}", 20 * kMiB));
  set("memory.current", std::to_string(200 * kMiB));
  set("memory.max", std::to_string(256 * kMiB));
  CHECK(admission.memory_margin() == (96 - 16) * kMiB);
  CHECK(mentions(error_of([&] { admission.set_aside(65 * kMiB); }), slice.path().native()));
  CHECK_NOTHROW(admission.set_aside(64 * kMiB));
  // That memory is set aside now, though a sandbox that wakes in the ordinary way can still use it.
  CHECK(error_of([&] { admission.set_aside(0); }).code() == ErrorCode::kHostFull);
  CHECK_NOTHROW(Admission::Ticket(admission, 1, Admission::Ticket::Kind::kWake));

  set("memory.high", std::to_string(128 * kMiB));
  CHECK(admission.memory_margin() < 0);
}

TEST_CASE("the largest sandboxes are paused for memory, and below the floor those that grow") {
  const auto chosen = [](int64_t missing, bool is_below_floor) {
    std::string ids;
    const std::vector<MemoryUser> users{{"s", 50 * kMiB, 0},
                                        {"g", 100 * kMiB, 20 * kMiB},
                                        {"L", 900 * kMiB, 0},
                                        {"M", 500 * kMiB, 0}};
    for (const MemoryUser& user : choose_to_pause(users, missing, is_below_floor)) {
      ids += user.id;
    }
    return ids;
  };
  CHECK(chosen(1, false) == "L");
  CHECK(chosen(kGiB, false) == "LM");
  CHECK(chosen(1, true) == "Lg");
  CHECK(chosen(0, false).empty());
  CHECK(choose_to_pause({{"idle", kGiB, 0}}, 1, false).empty());
  CHECK(choose_to_pause({{"idle", kGiB, 0}}, 1, true).size() == 1);
}

TEST_CASE("this host's headroom can be measured") {
  const Headroom headroom =
      measure_headroom(std::filesystem::temp_directory_path(), cgroups_above_monitors({}));
  CHECK(headroom.memory > 16 * kMiB);
  CHECK(headroom.disk > 0);
}

TEST_CASE_METHOD(FakeFleet, "a host that is short of memory refuses creates, forks and wakes") {
  const Managed running = create();
  const Managed paused = create();
  paused->pause();
  free_memory = kGiB;
  CHECK(error_of([&] { create(); }).code() == ErrorCode::kHostFull);
  CHECK(error_of([&] { fleet->fork(*running, {}); }).code() == ErrorCode::kHostFull);
  CHECK(error_of([&] { paused->sandbox().wake(); }).code() == ErrorCode::kHostFull);
  CHECK_NOTHROW(fleet->snapshots().create(*running, "saved"));
  CHECK(launcher->started() == 2);
}

TEST_CASE_METHOD(FakeFleet, "a host that is short of disk refuses snapshots, and allows wakes") {
  const Managed managed = create();
  managed->pause();
  free_disk = kGiB - 1;
  CHECK(error_of([&] { create(); }).code() == ErrorCode::kHostFull);
  CHECK(error_of([&] { fleet->snapshots().create(*managed, "saved"); }).code() ==
        ErrorCode::kHostFull);
  CHECK_NOTHROW(managed->sandbox().wake());
}

TEST_CASE_METHOD(FakeFleet, "a create holds its memory while it starts, and not after it fails") {
  free_memory = kGiB + Admission::kStartingMemory;
  Gate starting;
  launcher->at_next(Step::kStart, [&] {
    starting.block();
    fail(ErrorCode::kInternal, "the monitor ended");
  });
  auto first = in_thread([&] { create(); });
  starting.wait_for_arrival();
  CHECK_THROWS_AS(create(), Error);
  starting.release();
  CHECK(error_of([&] { first.get(); }).code() == ErrorCode::kInternal);
  CHECK_NOTHROW(create());
}

TEST_CASE_METHOD(FakeFleet, "sandboxes that were paused for memory wake in turn, longest first") {
  const Managed second = create();
  const Managed first = create();
  free_memory = kGiB + 3 * kGiB;
  first->pause_for_memory(2 * kGiB);
  pass(1s);
  second->pause_for_memory(2 * kGiB);
  pass(3s);
  CHECK(state(first) == kPaused);

  // Both have waited long enough by the next round, and only one fits.
  clock.advance(1s);
  pass(1s);
  CHECK(state(first) == kRunning);
  pass(19s);
  CHECK(state(second) == kPaused);
  // The host's figures never showed the first one's memory, which is no longer set aside.
  pass(1s);
  CHECK(state(second) == kRunning);
}

TEST_CASE_METHOD(FakeFleet, "a sandbox that waits for memory asks for half after 30 seconds") {
  const Managed managed = create();
  free_memory = kGiB + kGiB;
  managed->pause_for_memory(2 * kGiB);
  pass(29s);
  CHECK(state(managed) == kPaused);
  pass(1s);
  CHECK(state(managed) == kRunning);
}

TEST_CASE_METHOD(FakeFleet, "after a minute's wait for memory, room above the floor is enough") {
  const Managed managed = create();
  free_memory = 768 * kMiB;
  managed->pause_for_memory(256 * kMiB);
  pass(59s);
  CHECK(state(managed) == kPaused);
  pass(1s);
  CHECK(state(managed) == kRunning);
}

TEST_CASE_METHOD(FakeFleet, "a call waits for the memory that its sandbox was paused for") {
  const Managed managed = create();
  free_memory = 0;
  managed->pause_for_memory(kGiB);
  auto call = in_thread([&] { managed->sandbox().wake(); });
  clock.wait_for_poll();

  SECTION("until there is enough") {
    free_memory = 2 * kGiB;
    call.get();
    CHECK(state(managed) == kRunning);
  }
  SECTION("for ten minutes at most") {
    clock.advance(10min - 1s);
    clock.wait_for_poll();
    clock.advance(1s);
    CHECK(error_of([&] { call.get(); }).code() == ErrorCode::kHostFull);
  }
  SECTION("until a stop") {
    managed->stop();
    CHECK(error_of([&] { call.get(); }).code() == ErrorCode::kSandboxStopped);
  }
  SECTION("until a shutdown") {
    fleet->close(Fleet::ShutdownMode::kPauseSandboxes);
    CHECK(error_of([&] { call.get(); }).code() == ErrorCode::kUnavailable);
  }
}

}  // namespace
}  // namespace hutch
