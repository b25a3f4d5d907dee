#include "guest-agent/machine/counters.h"
#include "guest-agent/trim/discards.h"
#include "guest-agent/trim/idle_timer.h"
#include "tests/unit/catch.h"

namespace hutch::agent {
namespace {

using namespace std::chrono_literals;

struct TimedGuest {
  // The timer is the loop's only source of events, so each turn ends one period.
  void pass_periods(int count) {
    for (int period = 0; period < count; ++period) {
      REQUIRE(loop.run_once(1min));
    }
  }
  bool is_timer_running() { return loop.run_once(20ms); }

  EventLoop loop;
  std::chrono::microseconds cpu_time{};
  std::vector<std::stop_token> trims;
  IdleTimer timer{loop, 1ms, [this] { return cpu_time; },
                  [this](std::stop_token stop) { trims.push_back(std::move(stop)); }};
};

TEST_CASE_METHOD(TimedGuest, "an idle guest is trimmed once, and then runs no timer") {
  CHECK_FALSE(is_timer_running());
  timer.note_activity();
  pass_periods(2);
  CHECK(trims.empty());
  pass_periods(1);
  CHECK(trims.size() == 1);
  CHECK_FALSE(is_timer_running());
}

TEST_CASE_METHOD(TimedGuest, "a call or a busy command puts the trim off") {
  timer.note_activity();
  pass_periods(2);
  SECTION("a call") {
    timer.note_activity();
  }
  SECTION("a busy command") {
    cpu_time += 100us;
  }
  pass_periods(2);
  CHECK(trims.empty());
  cpu_time += 10us;
  pass_periods(1);
  CHECK(trims.size() == 1);
}

TEST_CASE_METHOD(TimedGuest, "activity stops a trim, and leads to another") {
  timer.note_activity();
  pass_periods(3);
  CHECK_FALSE(trims.at(0).stop_requested());
  timer.note_activity();
  CHECK(trims.at(0).stop_requested());
  pass_periods(3);
  CHECK_FALSE(trims.at(1).stop_requested());
}

TEST_CASE_METHOD(TimedGuest, "a cancelled idle timer waits for the next activity") {
  timer.note_activity();
  timer.cancel();
  CHECK_FALSE(is_timer_running());
  timer.note_activity();
  pass_periods(3);
  CHECK(trims.size() == 1);
}

TEST_CASE("the disks' discards and requests in flight are totalled") {
  const DiskActivity total = DiskActivity::parse(
      " 254       0 vda 11 12 13 14 15 16 17 18 1 20 21 300 23 24 25 26 27\n"
      " 254      16 vdb 11 12 13 14 15 16 17 18 2 20 21 400 23 24 25 26 27\n"
      " 254      32 vdc 11\n");
  CHECK(total.in_flight == 3);
  CHECK(total.discards_done == 700);
}

TEST_CASE("a counter is found by its whole key") {
  constexpr std::string_view kLines = "file_dirty 1\nfile 2\nactive_file 3\n";
  CHECK(find_counter(kLines, "file") == 2);
  CHECK(find_counter(kLines, "anon") == 0);
}

}  // namespace
}  // namespace hutch::agent
