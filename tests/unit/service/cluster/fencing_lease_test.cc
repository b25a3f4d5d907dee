#include "service/cluster/fencing_lease.h"

#include <algorithm>
#include <deque>
#include <future>
#include <latch>

#include "tests/unit/catch.h"
#include "tests/unit/service/cluster/memory_store.h"

namespace hutch::cluster {
namespace {

using namespace std::chrono_literals;

constexpr Clock::duration kTerm = 60s;
constexpr Clock::duration kTakeoverDelay = 75s;
constexpr const char* kSandbox = "sandbox";

// One machine's view of the test's time, which passes only when a lease sleeps or a test says so.
class FakeClock : public HostClock {
 public:
  FakeClock(Clock::duration& elapsed, Clock::duration skew) : elapsed_(elapsed), skew_(skew) {}

  // Called after each sleep: what the rest of the cluster does meanwhile.
  std::function<void()> meanwhile = [] {};

  Deadline now() const override { return Deadline(elapsed_ + skew_); }
  Time date() const override { return Time(elapsed_ + skew_); }
  bool sleep_for(Clock::duration time, const std::stop_token& stop) const override {
    elapsed_ += time;
    meanwhile();
    return !stop.stop_requested();
  }

 private:
  Clock::duration& elapsed_;
  const Clock::duration skew_;
};

// A process on a node, which wants to run the sandbox.
struct Claimant {
  Claimant(const ObjectStore& store, Clock::duration& elapsed, Clock::duration skew,
           std::string job = "job")
      : connection(store),
        clock(elapsed, skew),
        lease(records, clock, kSandbox, std::move(job), kTerm) {}

  // Gives up after ten terms.
  std::optional<FencingLease::Acquired> acquire(const std::function<void()>& meanwhile = [] {}) {
    std::stop_source stop;
    const Deadline deadline = clock.now() + 10 * kTerm;
    clock.meanwhile = [&] {
      meanwhile();
      if (clock.now() >= deadline) {
        stop.request_stop();
      }
    };
    return lease.acquire(stop.get_token());
  }

  void serve() {
    REQUIRE(acquire());
    lease.update([](Record& record) {
      record.node = "node1";
      record.address = "192.0.2.1:1";
    });
  }

  void publish(uint64_t generation) {
    lease.update([&](Record& record) { record.manifest.generation = generation; });
  }

  StoreConnection connection;
  const Records records{connection};
  FakeClock clock;
  FencingLease lease;
};

// The two machines' clocks differ by a day, and the rival's is the one ahead.
struct Cluster {
  Cluster() { records.create(kSandbox, {.manifest = {.saved_by_itself = true}, .job = "job"}); }

  Record record() const { return records.read(kSandbox); }

  MemoryStore store;
  const Records records{store};
  Clock::duration elapsed{};
  Claimant holder{store, elapsed, 1h};
  Claimant rival{store, elapsed, 25h};
};

ErrorCode code_of(const auto& action) {
  return error_of(action).code();
}

TEST_CASE_METHOD(Cluster, "a free lease is acquired at once, and is valid for one term") {
  CHECK_FALSE(holder.lease.is_valid());
  const FencingLease::Acquired acquired = holder.acquire().value();
  CHECK(elapsed == 0s);
  CHECK(acquired.before.holder.empty());
  CHECK(acquired.record.loss.empty());
  CHECK(acquired.record.manifest.saved_by_itself);
  CHECK(record().holder == holder.lease.holder());

  elapsed += kTerm - 1ns;
  CHECK(holder.lease.is_valid());
  elapsed += 1ns;
  CHECK_FALSE(holder.lease.is_valid());
  CHECK_FALSE(holder.lease.is_lost());
}

TEST_CASE_METHOD(Cluster, "a term counts from before its write, however late the reply is") {
  const bool is_renewal = GENERATE(false, true);
  if (is_renewal) {
    holder.serve();
    elapsed += 40s;
  }
  const Clock::duration began = elapsed;
  holder.connection.after_write = [&] { elapsed += 30s; };
  if (is_renewal) {
    holder.lease.renew();
  } else {
    REQUIRE(holder.acquire());
  }
  elapsed = began + kTerm - 1ns;
  CHECK(holder.lease.is_valid());
  elapsed += 1ns;
  CHECK_FALSE(holder.lease.is_valid());
}

TEST_CASE_METHOD(Cluster, "a rival never acquires a lease that is being renewed") {
  holder.serve();
  Clock::duration renewed = elapsed;
  CHECK_FALSE(rival.acquire([&] {
    if (elapsed - renewed >= kTerm - 1s) {
      holder.lease.renew();
      renewed = elapsed;
    }
  }));
  CHECK(elapsed == 10 * kTerm);
  CHECK(holder.lease.is_valid());
  CHECK_FALSE(rival.lease.is_valid());
}

TEST_CASE_METHOD(Cluster, "a rival waits out a silent holder's term, and records the loss") {
  holder.serve();
  // The rival cannot know how old the record is, so this does not shorten its wait.
  elapsed += 24h;
  const FencingLease::Acquired acquired = rival.acquire().value();
  CHECK(elapsed - 24h > kTakeoverDelay);
  CHECK(elapsed - 24h < kTakeoverDelay + 1s);
  CHECK(rival.lease.is_valid());
  CHECK(acquired.before.holder == holder.lease.holder());
  CHECK(record().holder == rival.lease.holder());
  CHECK(record().address.empty());
  CHECK_THAT(record().loss, Catch::Matchers::StartsWith("its node node1 was last heard from"));
  CHECK_FALSE(record().manifest.saved_by_itself);
}

TEST_CASE_METHOD(Cluster, "a holder that cannot renew is fenced before its rival may start") {
  holder.serve();
  const Clock::duration outage = GENERATE(0s, 10s, 100s);
  Clock::duration last_valid{};
  REQUIRE(rival.acquire([&] {
    holder.connection.is_cut = elapsed > outage;
    if (holder.connection.is_cut) {
      CHECK(code_of([&] { holder.lease.renew(); }) == ErrorCode::kUnavailable);
    } else {
      holder.lease.renew();
    }
    last_valid = holder.lease.is_valid() ? elapsed : last_valid;
  }));
  CHECK(last_valid > outage + kTerm - 1s);
  CHECK(elapsed - last_valid >= kTerm / 4);
  CHECK_FALSE(holder.lease.is_lost());
}

TEST_CASE_METHOD(Cluster, "a lease that ran out with no rival is valid again once it is renewed") {
  holder.serve();
  elapsed += 10 * kTerm;
  CHECK_FALSE(holder.lease.is_valid());
  holder.lease.renew();
  CHECK(holder.lease.is_valid());
  CHECK(record().loss.empty());
}

TEST_CASE_METHOD(Cluster, "a renewal that lands just before the rival's write defeats it") {
  holder.serve();
  rival.connection.before_write = [&] { holder.lease.renew(); };
  REQUIRE(rival.acquire([&] { CHECK(record().holder == holder.lease.holder()); }));
  CHECK(elapsed > 2 * kTakeoverDelay);
}

TEST_CASE_METHOD(Cluster, "a stale holder cannot publish, or release its successor's lease") {
  holder.serve();
  const auto take_over = [&] {
    REQUIRE(rival.acquire());
    rival.publish(2);
  };
  SECTION("after the takeover") {
    take_over();
  }
  SECTION("with its write in flight during the takeover") {
    holder.connection.before_write = take_over;
  }
  CHECK(code_of([&] { holder.publish(1); }) == ErrorCode::kConflict);
  CHECK(holder.lease.is_lost());
  CHECK_FALSE(holder.lease.is_valid());
  holder.lease.release();
  CHECK(record().manifest.generation == 2);
  CHECK(record().holder == rival.lease.holder());
}

TEST_CASE_METHOD(Cluster, "a released lease is acquired at once") {
  holder.serve();
  const bool has_saved = GENERATE(false, true);
  if (has_saved) {
    holder.lease.update(clear_holder);
  }
  holder.lease.release();
  CHECK(rival.acquire().value().record.loss.empty() == has_saved);
  CHECK(elapsed == 0s);
}

TEST_CASE_METHOD(Cluster, "a new job ends the old one's lease, and waits for its release") {
  holder.serve();
  records.change(kSandbox, [](Record& record) { record.job = "next"; });
  CHECK_FALSE(rival.acquire());
  CHECK(elapsed == 0s);
  CHECK(code_of([&] { holder.publish(1); }) == ErrorCode::kConflict);
  CHECK_FALSE(holder.lease.is_valid());

  Claimant next(store, elapsed, 2h, "next");
  CHECK(next.acquire([&] {
    if (elapsed >= 5s) {
      holder.lease.release();
    }
  }));
  CHECK(elapsed == 5s);
}

TEST_CASE_METHOD(Cluster, "a renewal does not bring back a record that is deleted under it") {
  holder.serve();
  holder.connection.before_write = [&] { records.remove(kSandbox); };
  CHECK(code_of([&] { holder.lease.renew(); }) == ErrorCode::kSandboxNotFound);
  CHECK(holder.lease.is_lost());
  CHECK_FALSE(holder.lease.is_valid());
  CHECK_FALSE(rival.acquire());
  CHECK(records.ids().empty());
}

TEST_CASE_METHOD(Cluster, "a write whose reply is lost extends nothing, and loses nothing") {
  holder.serve();
  elapsed += kTerm - 1s;
  holder.connection.after_write = StoreConnection::time_out;
  CHECK(code_of([&] { holder.publish(1); }) == ErrorCode::kUnavailable);
  CHECK(record().manifest.generation == 1);
  elapsed += 1s;
  CHECK_FALSE(holder.lease.is_valid());
  holder.lease.renew();
  CHECK(holder.lease.is_valid());
}

TEST_CASE_METHOD(Cluster, "after a pause that timed out, a renewal tells whether it was written") {
  holder.serve();
  const bool was_written = GENERATE(false, true);
  (was_written ? holder.connection.after_write : holder.connection.before_write) =
      StoreConnection::time_out;
  CHECK(code_of([&] { holder.lease.update(clear_holder); }) == ErrorCode::kUnavailable);
  if (was_written) {
    CHECK(code_of([&] { holder.lease.renew(); }) == ErrorCode::kConflict);
  } else {
    holder.lease.renew();
  }
  CHECK(holder.lease.is_valid() == !was_written);
}

TEST_CASE_METHOD(Cluster, "a claim whose reply is lost gives no lease, and is waited out") {
  holder.connection.after_write = StoreConnection::time_out;
  CHECK(code_of([&] { holder.acquire(); }) == ErrorCode::kUnavailable);
  CHECK_FALSE(holder.lease.is_valid());
  CHECK(rival.acquire().value().record.loss.empty());
  CHECK(elapsed > kTakeoverDelay);
}

TEST_CASE_METHOD(Cluster, "of many claimants that write at once, exactly one wins") {
  constexpr int kClaimants = 8;
  if (GENERATE(false, true)) {
    holder.serve();
  }
  // Each has a time of its own, in which it waits out any holder. All then write the same version.
  std::deque<Clock::duration> times(kClaimants);
  std::deque<Claimant> claimants;
  std::latch all_have_read(kClaimants);
  std::vector<std::future<bool>> results;
  for (Clock::duration& time : times) {
    Claimant& claimant = claimants.emplace_back(store, time, 1h);
    results.push_back(std::async(std::launch::async, [&claimant, &all_have_read] {
      std::stop_source after_one_attempt;
      claimant.connection.before_write = [&] {
        after_one_attempt.request_stop();
        all_have_read.arrive_and_wait();
      };
      return claimant.lease.acquire(after_one_attempt.get_token()).has_value();
    }));
  }
  CHECK(std::ranges::count_if(results, [](auto& result) { return result.get(); }) == 1);
  for (const Claimant& claimant : claimants) {
    CHECK(claimant.lease.is_valid() == (claimant.lease.holder() == record().holder));
  }
}

TEST_CASE_METHOD(Cluster, "a holder's threads update one at a time, and none is lost") {
  constexpr int kThreads = 4;
  constexpr int kUpdates = 10;
  holder.serve();
  const auto update_often = [&] {
    bool was_always_valid = true;
    for (int count = 0; count < kUpdates; ++count) {
      holder.lease.update([](Record& record) { ++record.manifest.generation; });
      was_always_valid = holder.lease.is_valid() && was_always_valid;
    }
    return was_always_valid;
  };
  std::vector<std::future<bool>> results(kThreads);
  std::ranges::generate(results, [&] { return std::async(std::launch::async, update_often); });
  CHECK(std::ranges::count_if(results, [](auto& result) { return result.get(); }) == kThreads);
  CHECK(record().manifest.generation == kThreads * kUpdates);
}

}  // namespace
}  // namespace hutch::cluster
