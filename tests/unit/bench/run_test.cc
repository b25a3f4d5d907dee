#include "bench/run.h"

#include <atomic>

#include "base/fail.h"
#include "bench/scenarios/catalog.h"
#include "tests/unit/catch.h"

namespace hutch::bench {
namespace {

Entrant entrant_that(const std::string& name, const std::function<void(Recorder&)>& step) {
  return {
      .name = name, .make_steps = [step](Recorder& recorder) {
        return std::vector<Step>{{.name = "step", .run = [step, &recorder] { step(recorder); }}};
      }};
}

void ignore_progress(double /*done*/, std::string_view /*step*/) {}

TEST_CASE("scenarios and their parts are chosen by name, however the names are typed") {
  const Selection chosen = choose_scenarios({"Fork_10, create", "create_true"});
  REQUIRE(chosen.scenarios.size() == 2);
  CHECK(chosen.scenarios[0].name == "create");
  CHECK(chosen.scenarios[1].name == "fork");
  CHECK(chosen.left_out.contains("fork_1"));
  CHECK(!chosen.left_out.contains("fork_10"));
  CHECK(!chosen.left_out.contains("create_python"));
  CHECK(choose_scenarios({}).scenarios.size() < choose_scenarios({"all"}).scenarios.size());
  CHECK(mentions(error_of([] { choose_scenarios({"spoon"}); }), "no scenario \"spoon\""));
}

TEST_CASE("entrants take turns to go first") {
  std::string order;
  run({entrant_that("a", [&](Recorder&) { order += 'a'; }),
       entrant_that("b", [&](Recorder&) { order += 'b'; })},
      {.rounds = 3}, ignore_progress);
  CHECK(order == "abbaab");
}

TEST_CASE("a client that fails frees the others, and only whole rounds are kept") {
  std::atomic<int> calls = 0;
  const auto step = [&](Recorder& recorder) {
    // A round has four calls. This one is among the three clients that go first in the second.
    if (++calls == 6) {
      fail(ErrorCode::kInternal, "broken");
    }
    recorder.time(duration("nothing", "nothing"), [] {});
  };
  const Outcome outcome =
      run({entrant_that("a", step)}, {.rounds = 5, .concurrency = {1, 3}}, ignore_progress);
  CHECK(mentions(error_of([&] { std::rethrow_exception(outcome.failure); }), "broken"));
  CHECK(outcome.rounds == 1);
  REQUIRE(outcome.levels.size() == 2);
  for (const Level& level : outcome.levels) {
    CHECK(level.results.at(0).measurements.all().at(0).samples.size() == level.clients);
  }
}

}  // namespace
}  // namespace hutch::bench
