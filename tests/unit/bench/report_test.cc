#include "bench/report.h"

#include "tests/unit/catch.h"

namespace hutch::bench {
namespace {

TEST_CASE("a percentile is the sample at its nearest rank") {
  Series series;
  for (int sample = 20; sample > 0; --sample) {
    series.samples.push_back(sample);
  }
  CHECK(series.percentile(50) == 10);
  CHECK(series.percentile(95) == 19);
  CHECK(series.percentile(99) == 20);
  CHECK(Series{.samples = {7}}.percentile(50) == 7);
}

TEST_CASE("a ratio is of medians, and is left out unless both were measured") {
  Report report{.setting = http::Json::Object()};
  for (const double sample : {30.0, 9000.0, 20.0}) {
    report.measurements.add({"create_python", Unit::kMilliseconds}, sample);
  }
  report.measurements.add({"exec_python", Unit::kMilliseconds}, 15);
  CHECK(report.to_json()["ratios"].dump() == R"({"create_python/exec_python":2.0})");
}

TEST_CASE("scenarios are chosen by name, however the names are typed") {
  const std::vector<Scenario> chosen = choose_scenarios({"Fork, create", "fork"});
  REQUIRE(chosen.size() == 2);
  CHECK(chosen[0].name == "create");
  CHECK(chosen[1].name == "fork");
  CHECK(choose_scenarios({"all"}).size() == all_scenarios().size());
  CHECK(choose_scenarios({}).size() < all_scenarios().size());
  CHECK(mentions(error_of([] { choose_scenarios({"spoon"}); }), "no scenario \"spoon\""));
}

}  // namespace
}  // namespace hutch::bench
