#include "bench/report/report.h"

#include "bench/report/ratios.h"
#include "tests/unit/catch.h"

namespace hutch::bench {
namespace {

Result result_of(const std::string& name, std::initializer_list<double> create_times) {
  Result result{.subject = {.name = name}};
  for (const double sample : create_times) {
    result.measurements.add(duration("create_python", "create"), sample);
  }
  return result;
}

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
  Result own = result_of("hutch", {30, 9000, 20});
  CHECK(ratios_of({own}).empty());

  own.measurements.add(duration("exec_python", "exec"), 15);
  const std::vector<Ratio> ratios = ratios_of({own});
  REQUIRE(ratios.size() == 1);
  CHECK(ratios[0].name == "create_python/exec_python");
  CHECK(ratios[0].value == 2);
}

TEST_CASE("each peer's ratio is judged by its own target") {
  const std::vector<Ratio> ratios = ratios_of(
      {result_of("hutch", {60}), result_of("qemu", {100}), result_of("firecracker", {100})});
  REQUIRE(ratios.size() == 2);
  CHECK(ratios[0].name == "create_python/qemu");
  CHECK(ratios[0].is_met == false);
  CHECK(ratios[1].name == "create_python/firecracker");
  CHECK(ratios[1].is_met == true);
}

TEST_CASE("scenarios are chosen by name, however the names are typed") {
  const std::vector<Scenario> chosen = choose_scenarios({"Fork, create", "fork"});
  REQUIRE(chosen.size() == 2);
  CHECK(chosen[0].name == "create");
  CHECK(chosen[1].name == "fork");
  CHECK(choose_scenarios({}).size() < choose_scenarios({"all"}).size());
  CHECK(mentions(error_of([] { choose_scenarios({"spoon"}); }), "no scenario \"spoon\""));
}

}  // namespace
}  // namespace hutch::bench
