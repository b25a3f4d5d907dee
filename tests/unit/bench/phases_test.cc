#include "bench/phases.h"

#include "bench/console_watch.h"
#include "bench/report/report.h"
#include "tests/unit/catch.h"

namespace hutch::bench {
namespace {

using namespace std::chrono_literals;

constexpr Clock::time_point kBegan(1h);

TEST_CASE("the kernel's log says when init ran, if it has time stamps") {
  CHECK(time_until_init("[    0.000000] Linux\n[   12.034500] Run /init as init process\n") ==
        12034500us);
  CHECK(!time_until_init("Run /init as init process\n"));
  CHECK(!time_until_init("[] Run /init as init process\n"));
}

TEST_CASE("console texts end a boot's phases, even when they come in pieces") {
  ConsoleWatch watch({"mounted", "probing"}, "login:");
  watch.add("Linux\nprob", kBegan + 1ms);
  watch.add("ing\nRun /init as init process\n", kBegan + 3ms);
  watch.add(std::string(5000, '.') + "mounted\nlog", kBegan + 7ms);
  CHECK(!watch.is_over());
  watch.add("in: ", kBegan + 15ms);
  REQUIRE(watch.is_over());

  std::vector<std::pair<std::string, Clock::duration>> phases;
  for (const Phase& phase : watch.phases(kBegan, kBegan + 15ms)) {
    phases.emplace_back(phase.name, phase.length);
  }
  CHECK(phases ==
        decltype(phases){
            {"silent", 1ms}, {"mark_2", 2ms}, {"kernel", 0ms}, {"mark_1", 4ms}, {"until", 8ms}});
}

TEST_CASE("a boot's errors name the missing text, and quote the console") {
  ConsoleWatch watch({"late"}, "login:");
  watch.add("Kernel panic\033\n", kBegan);
  CHECK(mentions(error_of([&] { watch.fail_boot("it ended"); }), "Kernel panic\\"));
  watch.add("login: late", kBegan);
  CHECK(mentions(error_of([&] { watch.phases(kBegan, kBegan); }), "\"late\" before \"login:\""));
}

TEST_CASE("in a trace, a step's phases fill it exactly") {
  const Span span{
      duration("wake", "wake"), 1, kBegan, 4500ns, {{"a", "a", 1900ns}, {"b", "b", 2600ns}}};
  const http::Json trace = to_trace({.levels = {{2, {{.name = "hutch", .spans = {span}}}}}});
  std::vector<std::array<int64_t, 3>> slices;
  for (const http::Json& event : trace["traceEvents"].items()) {
    if (event["ph"].text() == "X") {
      slices.push_back({event["tid"].integer(), event["ts"].integer(), event["dur"].integer()});
    }
  }
  CHECK(slices == decltype(slices){{2, 0, 4}, {2, 0, 1}, {2, 1, 3}});
}

}  // namespace
}  // namespace hutch::bench
