// Names, labels, policies and volume locks: what the fleet allows.

#include <limits>

#include "sandbox/labels.h"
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

}  // namespace
}  // namespace hutch
