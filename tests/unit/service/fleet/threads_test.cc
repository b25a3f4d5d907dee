#include <atomic>
#include <latch>
#include <thread>

#include "service/fleet/name_locks.h"
#include "service/fleet/worker_pool.h"
#include "tests/unit/catch.h"
#include "tests/unit/service/fleet/fake_clock.h"

namespace hutch {
namespace {

using namespace std::chrono_literals;

void ignore_failure(const std::string& /*name*/, const std::exception& /*error*/) {}

TEST_CASE("jobs that are stuck hold up no others") {
  constexpr int kQuickJobs = 1000;
  std::latch unstuck(1);
  std::latch quick_jobs_done(kQuickJobs);
  std::atomic<int> stuck_runs = 0;
  const auto get_stuck = [&] {
    ++stuck_runs;
    unstuck.wait();
  };
  WorkerPool workers(8, 0ms, ignore_failure, HostClock::real());
  for (const char* const name : {"first", "second", "third"}) {
    workers.assign({"ann"}, name, get_stuck);
  }
  for (int job = 0; job < kQuickJobs; ++job) {
    workers.assign({"ann"}, std::to_string(job), [&] { quick_jobs_done.count_down(); });
  }
  quick_jobs_done.wait();

  // A job that is still running is not begun again.
  workers.assign({"ann"}, "first", get_stuck);
  unstuck.count_down();
  workers.finish();
  CHECK(stuck_runs == 3);

  workers.assign({"ann"}, "first", get_stuck);
  workers.finish();
  CHECK(stuck_runs == 4);
}

TEST_CASE("a job that fails is reported, and is not tried again before the delay") {
  FakeClock clock;
  std::vector<std::string> failures;
  const auto on_failure = [&](const std::string& name, const std::exception& error) {
    failures.push_back(name + ": " + error.what());
  };
  WorkerPool workers(8, 2s, on_failure, clock);
  for (int second = 0; second < 4; ++second) {
    workers.assign({"ann"}, "pause", [] { throw Error(ErrorCode::kNoSpace, "full"); });
    workers.finish();
    clock.advance(1s);
  }
  CHECK(failures == std::vector<std::string>(2, "pause: full"));
}

TEST_CASE("one thread at a time holds a name, and other names go ahead") {
  NameLocks locks;
  const NameLocks::Lock another_name(locks, {"ann"}, "other");
  const NameLocks::Lock another_tenant(locks, {"bob"}, "chat");
  const NameLocks::Lock no_name(locks, {"ann"}, std::nullopt);
  const NameLocks::Lock no_name_again(locks, {"ann"}, std::nullopt);

  std::atomic<bool> exists = false;
  std::atomic<int> made = 0;
  std::vector<std::jthread> callers;
  while (callers.size() < 20) {
    callers.emplace_back([&] {
      const NameLocks::Lock lock(locks, {"ann"}, "chat");
      if (!exists) {
        std::this_thread::yield();
        ++made;
        exists = true;
      }
    });
  }
  callers.clear();
  CHECK(made == 1);
}

}  // namespace
}  // namespace hutch
