// Names, labels, policies, volume locks and admission: what the fleet allows.

#include <future>
#include <limits>

#include "base/format.h"
#include "base/temporary_folder.h"
#include "service/fleet/admission.h"
#include "service/fleet/checks.h"
#include "service/fleet/memory_guard.h"
#include "service/fleet/volume_locks.h"
#include "tests/unit/catch.h"

namespace hutch {
namespace {

using namespace std::chrono_literals;
using std::chrono::days;

TEST_CASE("a name is any UTF-8 of up to 128 bytes") {
  for (const std::string& name :
       std::vector<std::string>{"../../etc/passwd", "a b\n\"c\"", "名前", std::string(128, 'x')}) {
    CHECK_NOTHROW(check_name("a name", name));
  }
  const auto refusal = [](const std::string& name) {
    return error_of([&] { check_name("a name", name); });
  };
  CHECK(mentions(refusal(""), "empty"));
  CHECK(mentions(refusal(std::string(127, 'x') + "é"), "at most 128 bytes, not 129"));
  CHECK(mentions(refusal("\xff"), "UTF-8"));
  CHECK(mentions(refusal(std::string("a\0b", 3)), "NUL"));
}

TEST_CASE("labels have limits") {
  const auto refusal = [](const Labels& labels) { return error_of([&] { check_labels(labels); }); };
  Labels labels{{"url", "https://example.com/?a=b"}, {"empty", ""}};
  while (labels.size() < kMaxLabels) {
    labels[std::to_string(labels.size())] = std::string(kMaxLabelValueSize, 'x');
  }
  CHECK_NOTHROW(check_labels(labels));
  labels["one more"] = "";
  CHECK(mentions(refusal(labels), "at most 64 labels"));
  CHECK(mentions(refusal({{"a=b", "c"}}), "'='"));
  CHECK(mentions(refusal({{"long", std::string(1025, 'x')}}), "\"long\""));
}

TEST_CASE("policies have limits") {
  const auto refusal = [](const Policy& policy) { return error_of([&] { check_policy(policy); }); };
  CHECK_NOTHROW(check_policy({.idle_pause = 0s, .keep = days(1)}));
  CHECK_NOTHROW(check_policy({.keep = days(365), .spending_cap = 0.0001}));
  CHECK(mentions(refusal({.idle_pause = -1s}), "idle pause"));
  CHECK(mentions(refusal({.keep = days(0)}), "from 1 to 365 days"));
  CHECK(mentions(refusal({.keep = days(366)}), "from 1 to 365 days"));
  CHECK(mentions(refusal({.spending_cap = 0}), "spending cap"));
  CHECK(mentions(refusal({.spending_cap = std::numeric_limits<double>::quiet_NaN()}), "cap"));
  CHECK(mentions(error_of([] { check_lease_term(0s); }), "lease"));
}

TEST_CASE("retention counts from the last activity, and waits for a lease") {
  const ServiceTime start(days(20'000));
  SandboxRecord record{.policy = {.keep = days(7)}, .last_active = start};
  CHECK(record.kept_until() == start + days(7));
  record.lease = Lease{.term = 30s, .ends = start + days(100)};
  CHECK_FALSE(record.kept_until());
}

MountInfo writing(const std::string& volume) {
  return {.volume_id = volume, .volume_name = volume, .path = "/" + volume};
}

MountInfo reading(const std::string& volume) {
  return {.volume_id = volume, .volume_name = volume, .path = "/" + volume, .read_only = true};
}

TEST_CASE("a volume has one writer or many readers") {
  VolumeLocks locks;
  const auto refusal = [&](const std::vector<MountInfo>& mounts) {
    return error_of([&] { VolumeLocks::Claim(locks, mounts); });
  };
  VolumeLocks::Claim writer(locks, {writing("data")});
  writer.assign_to("s1");
  CHECK(refusal({writing("data")}).code() == ErrorCode::kVolumeInUse);
  CHECK(mentions(refusal({reading("data")}), "for writing in sandbox s1"));

  refusal({writing("other"), reading("data")});
  CHECK(locks.holders("other").empty());

  writer.release();
  {
    const VolumeLocks::Claim first(locks, {reading("data")});
    VolumeLocks::Claim second(locks, {reading("data")});
    const VolumeLocks::Claim moved(std::move(second));
    CHECK(locks.holders("data").size() == 2);
    CHECK(refusal({writing("data")}).code() == ErrorCode::kVolumeInUse);
  }
  CHECK(locks.holders("data").empty());
}

struct Host {
  HostRoom room{.memory = kGiB + 10 * Admission::kStartingMemory, .disk = 2 * kGiB};
  Admission admission{{.min_free_memory = kGiB, .min_free_disk = kGiB}, [this] { return room; }};

  Error refusal(uint32_t sandboxes) {
    return error_of([&] { Admission::Ticket(admission, sandboxes); });
  }
};

TEST_CASE_METHOD(Host, "sandboxes that are starting count against the memory that is left") {
  CHECK(refusal(11).code() == ErrorCode::kHostFull);
  {
    const Admission::Ticket ten(admission, 10);
    CHECK(mentions(refusal(1), "short of memory"));
    CHECK(mentions(error_of([&] { admission.admit_wake(); }), "short of memory"));
    CHECK_NOTHROW(admission.admit_storage());
  }
  CHECK_NOTHROW(Admission::Ticket(admission, 10));
}

TEST_CASE_METHOD(Host, "a short disk refuses what would add to it, but not a wake") {
  room.disk = kGiB - 1;
  CHECK(mentions(refusal(1), "short of disk"));
  CHECK(error_of([&] { admission.admit_storage(); }).code() == ErrorCode::kHostFull);
  CHECK_NOTHROW(admission.admit_wake());
}

TEST_CASE_METHOD(Host, "a cgroup above the monitors counts, with floors that suit its size") {
  room.total_memory = 16 * kGiB;
  CHECK(admission.memory_margin() == static_cast<int64_t>(room.memory - kGiB / 2));

  const TemporaryFolder slice;
  make_private_directories(slice.path() / "monitors");
  const auto set = [&](const std::string& file, const std::string& text) {
    replace_file(slice.path() / file, text + "\n", Durability::kCached);
    room.cgroups =
        measure_host_room("/", cgroups_above_monitors(slice.path() / "monitors")).cgroups;
  };
  set("monitors/memory.max", "max");
  set("memory.stat", fmt::format("file 9\ninactive_file {0}\nactive_file {0}", 20 * kMiB));
  set("memory.current", std::to_string(200 * kMiB));
  set("memory.max", std::to_string(256 * kMiB));
  CHECK(admission.memory_margin() == (96 - 16) * kMiB);
  CHECK(mentions(error_of([&] { admission.admit_return(65 * kMiB); }), slice.path().native()));
  CHECK_NOTHROW(admission.admit_return(64 * kMiB));
  // That room is promised now, though a sandbox that wakes in the ordinary way can still use it.
  CHECK(error_of([&] { admission.admit_return(0); }).code() == ErrorCode::kHostFull);
  CHECK_NOTHROW(admission.admit_wake());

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

TEST_CASE_METHOD(Host, "closing waits for the sandboxes that are starting") {
  std::optional<Admission::Ticket> ticket(std::in_place, admission, 1);
  std::future<void> closed = std::async(std::launch::async, [&] { admission.close(); });
  CHECK(closed.wait_for(20ms) == std::future_status::timeout);
  ticket.reset();
  closed.get();
  CHECK(refusal(1).code() == ErrorCode::kUnavailable);
}

TEST_CASE("this host's room can be measured") {
  const HostRoom room =
      measure_host_room(std::filesystem::temp_directory_path(), cgroups_above_monitors({}));
  CHECK(room.memory > 16 * kMiB);
  CHECK(room.disk > 0);
}

}  // namespace
}  // namespace hutch
