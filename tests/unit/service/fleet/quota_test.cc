// Quotas, under calls that come at once.

#include "service/fleet/quotas.h"
#include "tests/unit/service/fleet/fake_fleet.h"

namespace hutch {
namespace {

using namespace std::chrono_literals;

struct LimitedFleet : FakeFleet {
  void limit(Resource resource, std::optional<double> amount) const {
    fleet->quotas().set(ann, {{resource, amount}});
  }
  double used(Resource resource) const { return fleet->quotas().report(ann).used.at(resource); }

  // How many of eight calls at once the quota lets through.
  static int admitted(const std::function<void(int)>& call) {
    std::vector<std::future<bool>> calls;
    calls.reserve(8);
    for (int index = 0; index < 8; ++index) {
      calls.push_back(in_thread([&call, index] {
        try {
          call(index);
          return true;
        } catch (const Error& error) {
          if (error.code() != ErrorCode::kQuotaExceeded) {
            throw;
          }
          return false;
        }
      }));
    }
    return static_cast<int>(std::ranges::count_if(calls, [](auto& each) { return each.get(); }));
  }
};

TEST_CASE_METHOD(LimitedFleet, "each counted quota lets exactly two creates through") {
  const auto [resource, amount] = GENERATE(table<Resource, double>(
      {{Resource::kSandboxes, 2}, {Resource::kCpus, 5}, {Resource::kMemory, 2 * kGiB}}));
  limit(resource, amount);
  const auto make = [&](int) { create({.shape = {.cpus = 2, .memory = kGiB}}); };
  CHECK(admitted(make) == 2);
  restart();
  CHECK(admitted(make) == 0);
  fleet->create(bob, plain());
  fleet->find(ann, fleet->list(ann, {}).sandboxes.front().record.id)->stop();
  CHECK(admitted(make) == 1);
}

TEST_CASE_METHOD(LimitedFleet, "a create that fails gives its quota back") {
  limit(Resource::kSandboxes, 1);
  fail_next(Step::kStart);
  CHECK_THROWS(create());
  CHECK(used(Resource::kSandboxes) == 0);
  CHECK(used(Resource::kCpus) == 0);
  create();
}

TEST_CASE_METHOD(LimitedFleet, "a paused or crashed sandbox has no vCPUs until it wakes") {
  std::vector<Managed> sandboxes;
  for (int index = 0; index < 8; ++index) {
    sandboxes.push_back(create({.shape = {.cpus = 1}}));
    index % 2 == 0 ? sandboxes.back()->pause() : launcher->crash(sandboxes.back()->id());
  }
  pass(2s);
  CHECK(used(Resource::kCpus) == 0);
  limit(Resource::kCpus, 3);
  CHECK(admitted([&](int index) { sandboxes.at(index)->wake(WakeMode::kResume, {}); }) == 3);
  CHECK(used(Resource::kCpus) == 3);
}

TEST_CASE_METHOD(LimitedFleet, "a running sandbox counts while it cannot be opened") {
  limit(Resource::kCpus, 2);
  create({.shape = {.cpus = 2}});
  fail_next(Step::kRecover);
  restart();
  CHECK(mentions(error_of([&] { create({.shape = {.cpus = 1}}); }), "quota of 2 vCPUs"));
}

TEST_CASE_METHOD(LimitedFleet, "a guest that reboots asks for its quota again") {
  limit(Resource::kCpus, 2);
  const Managed rebooting = create({.shape = {.cpus = 2}});
  launcher->crash(rebooting->id());
  pass(2s);
  create({.shape = {.cpus = 2}});
  launcher->edit(rebooting->id(), [](FakeLauncher::Machine& machine) {
    machine.status.state = kRunning;
    machine.status.needs_tending = true;
  });
  rebooting->review();
  rebooting->review();
  CHECK(used(Resource::kCpus) == 2);
}

TEST_CASE_METHOD(LimitedFleet, "a fork that does not fit makes no copy") {
  limit(Resource::kSandboxes, 3);
  const Managed parent = create();
  CHECK(mentions(error_of([&] { fleet->fork(*parent, {.count = 3}); }), "quota of 3 sandboxes"));
  CHECK(listed() == 1);
  CHECK(fleet->fork(*parent, {.count = 2}).size() == 2);
}

TEST_CASE_METHOD(LimitedFleet, "a tenant past a measured limit is paused until that is raised") {
  const Resource resource = GENERATE(Resource::kStoredBytes, Resource::kMonthlySpending);
  limit(resource, resource == Resource::kStoredBytes ? kMiB : 0.01);
  const Managed managed = create();
  const Managed of_another = fleet->create(bob, plain());
  launcher->edit(managed->id(), [](FakeLauncher::Machine& machine) {
    machine.status.run->cpu_time = 100h;
    machine.status.stored_bytes = 2 * kMiB;
  });
  pass(10s);
  CHECK(managed->record().pause_reason == PauseReason::kQuota);
  CHECK(state(managed) == kPaused);
  CHECK(state(of_another) == kRunning);
  const std::string name(kResourceNames.at(static_cast<size_t>(resource)));
  CHECK(mentions(error_of([&] { managed->wake(WakeMode::kResume, {}); }), name));
  CHECK(mentions(error_of([&] { create(); }), name));

  if (resource == Resource::kMonthlySpending) {
    clock.advance(std::chrono::days(32));
    pass(2s);
  } else {
    limit(resource, std::nullopt);
  }
  managed->wake(WakeMode::kResume, {});
  pass(2s);
  CHECK(state(managed) == kRunning);
}

}  // namespace
}  // namespace hutch
