#include <atomic>
#include <future>
#include <latch>
#include <random>

#include "base/fair_pool.h"
#include "base/fair_semaphore.h"
#include "tests/unit/catch.h"

namespace hutch {
namespace {

using Claims = std::vector<FairShare::Claim>;

size_t claim_all(FairShare& share, const FairShare::Holder& holder, Claims& claims) {
  while (FairShare::Claim claim = share.try_claim(holder)) {
    claims.push_back(std::move(claim));
  }
  return share.held(holder);
}

TEST_CASE("a holder has three quarters of what the others leave, and so has each of its members") {
  FairShare share(1600);
  Claims claims;
  CHECK(claim_all(share, {"ann", "calls"}, claims) == 900);
  CHECK(claim_all(share, {"ann", "traffic"}, claims) == 225);
  CHECK(claim_all(share, {"bob"}, claims) == 356);
  CHECK(share.claim_regardless({"bob"}, 1000));
  claims.clear();
  CHECK(share.held() == 0);
}

TEST_CASE("greedy holders come to equal shares, and leave room for a newcomer") {
  FairShare share(1000);
  std::array<Claims, 4> claims;
  std::mt19937 random(1);  // NOLINT(cert-msc*)
  for (int step = 0; step < 20'000; ++step) {
    Claims& oldest = claims.at(random() % claims.size());
    if (!oldest.empty()) {
      oldest.pop_back();
    }
    for (size_t holder = 0; holder < claims.size(); ++holder) {
      claim_all(share, {std::to_string(holder)}, claims.at(holder));
    }
  }
  for (const Claims& held : claims) {
    CHECK(held.size() > 220);
  }
  CHECK(share.try_claim({"newcomer"}, 50));
}

TEST_CASE("holders take turns, however long one's line is") {
  FairQueue<char> queue(1);
  for (const char item : std::string("aaaabbc")) {
    queue.push({item}, item);
  }
  std::string order;
  while (const auto served = queue.pop()) {
    order += served->item;
    CHECK_FALSE(queue.pop());
  }
  CHECK(order == "abcabaa");
}

TEST_CASE("a waiter can leave, and a turn that is stuck lapses") {
  SECTION("leaving") {
    FairSemaphore semaphore(1);
    FairSemaphore::Turn turn = semaphore.wait("ann");
    const std::stop_source stop;
    auto leaver =
        std::async(std::launch::async, [&] { return semaphore.wait("bob", stop.get_token()); });
    auto stayer = std::async(std::launch::async, [&] { return semaphore.wait("bob"); });
    stop.request_stop();
    CHECK(error_of([&] { leaver.get(); }).code() == ErrorCode::kCancelled);
    turn.reset();
    CHECK(stayer.get());
  }
  SECTION("lapsing") {
    FairSemaphore semaphore(1, std::chrono::milliseconds(5));
    const FairSemaphore::Turn stuck = semaphore.wait("ann");
    CHECK(semaphore.wait("ann"));
  }
}

TEST_CASE("one holder's stuck jobs take only its share of a pool's threads") {
  std::latch unstuck(1);
  std::latch share_is_taken(6);
  std::latch others_done(100);
  std::latch all_done(50);
  std::atomic<int> begun = 0;
  FairPool pool(8);
  for (int job = 0; job < 50; ++job) {
    pool.run("ann", [&] {
      if (++begun <= 6) {
        share_is_taken.count_down();
      }
      unstuck.wait();
      all_done.count_down();
    });
  }
  share_is_taken.wait();
  for (int job = 0; job < 100; ++job) {
    pool.run("bob", [&] { others_done.count_down(); });
  }
  others_done.wait();
  CHECK(begun == 6);
  unstuck.count_down();
  all_done.wait();
}

}  // namespace
}  // namespace hutch
