#include "bench/report/report.h"

#include "bench/report/axis.h"
#include "bench/report/comparison.h"
#include "tests/unit/bench/noise.h"
#include "tests/unit/catch.h"

namespace hutch::bench {
namespace {

using http::Json;

Result result_of(const std::string& name, const std::vector<double>& create_times) {
  Result result{.name = name, .version = "1"};
  result.measurements.add(Series{{duration("create_python", "create"), create_times}});
  return result;
}

Report report_of(const std::vector<double>& create_times, double reference = 10) {
  return {.setting = Json::Object{{"image", "default"}, {"date", create_times.front()}},
          .rounds = static_cast<uint32_t>(create_times.size()),
          .levels = {{1, {result_of("hutch", create_times)}}},
          .reference = {reference}};
}

Verdict verdict_of(const Report& first, const Report& second) {
  return compare(first, second, 1.05).ratios.ratios.at(0).verdict;
}

TEST_CASE("a ratio is of medians, and is left out unless both were measured") {
  Level level{.results = {result_of("hutch", {30, 9000, 20, 30, 30, 31})}};
  CHECK(ratios_of(level, 6).empty());

  level.results[0].measurements.add(
      Series{{duration("exec_python", "exec"), std::vector(6, 15.0)}});
  level.results.push_back(result_of("qemu", std::vector(6, 120.0)));
  const std::vector<RatioSet> sets = ratios_of(level, 6);
  REQUIRE(sets.size() == 2);
  CHECK(sets[0].ratios.at(0).name == "create_python/exec_python");
  CHECK(sets[0].ratios.at(0).estimate.value == 2);
  CHECK(sets[1].ratios.at(0).name == "create_python/qemu");
  CHECK(sets[1].ratios.at(0).estimate.value == 0.25);
}

TEST_CASE("a report reads back with its peers and its levels of concurrency") {
  Noise noise;
  Report report = report_of(noise.samples(6, 100));
  report.levels[0].results.push_back(result_of("qemu", noise.samples(6, 200)));
  report.levels.push_back({2, {result_of("hutch", noise.samples(12, 150))}});
  const std::string text = to_json(report).dump();
  CHECK(to_json(parse_report(text)).dump() == text);
}

TEST_CASE("a report of 0.1.0 is compared, with a warning for what it lacks") {
  const Report old = parse_report(R"({
    "version": "0.1.0", "image": "default", "rounds": 6, "concurrency": 1, "peers": {},
    "metrics": {"create_python": {"description": "create", "unit": "ms", "p50": 5,
                                  "samples": [5, 5, 5, 5, 5, 5]}},
    "ratios": {}, "missedTargets": []})");
  const Comparison comparison = compare(old, report_of(std::vector(6, 10.0)), 1);
  CHECK(comparison.ratios.ratios.at(0).estimate.value == 2);
  REQUIRE(comparison.warnings.size() == 1);
  CHECK(comparison.warnings[0].find("host's speed") != std::string::npos);
}

TEST_CASE("a malformed report is refused, with the place of its fault") {
  const auto error_for = [](const std::string& series) {
    return error_of(
        [&] { parse_report(R"({"metrics": {"wake": {"description": "", )" + series + "}}}"); });
  };
  CHECK(
      mentions(error_for(R"("unit": "ms", "samples": [])"), "metrics: wake: samples: there is no"));
  CHECK(mentions(error_for(R"("unit": "ms", "samples": [-1])"), "-1 is out of range"));
  CHECK(mentions(error_for(R"("unit": "ells", "samples": [1])"), "unit: \"ells\""));
  CHECK(mentions(error_for(R"("unit": "ms", "samples": [1])"), "concurrency"));
}

TEST_CASE("a comparison finds a change, and does not take drift for one") {
  Noise noise;
  const Report before = report_of(noise.samples(40, 100));
  CHECK(verdict_of(before, before) == Verdict::kNoDifference);
  CHECK(verdict_of(before, report_of(noise.samples(40, 60))) == Verdict::kLower);

  const std::vector<double> doubled = noise.samples(40, 200);
  CHECK(verdict_of(before, report_of(doubled)) == Verdict::kHigher);
  CHECK(verdict_of(before, report_of(doubled, 20)) == Verdict::kNoDifference);

  std::vector<double> slowing = noise.samples(20, 130);
  std::ranges::copy(noise.samples(20, 260), std::back_inserter(slowing));
  CHECK(verdict_of(before, report_of(slowing)) == Verdict::kNoDifference);
}

TEST_CASE("a comparison warns of unlike settings, and needs a common metric") {
  Report other = report_of({2});
  other.setting.set("image", "minimal");
  CHECK(compare(report_of({1}), other, 1).warnings ==
        std::vector<std::string>{"image is default in A, and minimal in B"});
  other.levels[0].clients = 2;
  CHECK(mentions(error_of([&] { compare(report_of({1}), other, 1); }), "no metric in common"));
}

TEST_CASE("a user's text stays text on the page and in the terminal") {
  Report report = report_of({1});
  report.setting.set("commandLine", "<script>\033[2J");
  CHECK(to_html(report).find("<script>") == std::string::npos);
  CHECK(to_table(report).find("<script>") != std::string::npos);
  CHECK(to_table(report).find('\033') == std::string::npos);
}

TEST_CASE("an axis covers its values with a few round ticks") {
  CHECK(Axis::logarithmic({0, 30, 150}).ticks() == std::vector<double>{20, 50, 100, 200});
  const Axis wide = Axis::logarithmic({3, 9000});
  CHECK(wide.ticks() == std::vector<double>{1, 10, 100, 1000, 10000});
  CHECK(std::abs(wide.percent(100) - 50) < 1e-9);
  CHECK(wide.percent(0) == 0);
  CHECK(Axis::from_zero_to(730).ticks() == std::vector<double>{0, 200, 400, 600, 800});
}

}  // namespace
}  // namespace hutch::bench
