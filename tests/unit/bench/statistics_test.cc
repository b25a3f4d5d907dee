#include "bench/statistics.h"

#include <algorithm>

#include "bench/series.h"
#include "tests/unit/bench/noise.h"
#include "tests/unit/catch.h"

namespace hutch::bench {
namespace {

Rounds one_client(const std::vector<double>& samples) {
  return group_by_round(samples, samples.size());
}

bool is_difference(Verdict verdict) {
  return verdict == Verdict::kLower || verdict == Verdict::kHigher;
}

TEST_CASE("a percentile is given only from enough samples") {
  Samples series;
  const auto fill_to = [&](size_t count) {
    while (series.samples.size() < count) {
      series.samples.insert(series.samples.begin(), static_cast<double>(series.samples.size()));
    }
  };
  for (const auto& [percent, needed] : {std::pair(50, 6), {95, 72}, {99, 368}}) {
    fill_to(needed - 1);
    CHECK(!series.percentile(percent));
    fill_to(needed);
    CHECK(std::abs(series.percentile(percent).value() - (needed - 1) * percent / 100.0) < 1e-9);
  }
}

TEST_CASE("there is no ratio of too few rounds, however many clients ran, or of a zero") {
  const Rounds five = group_by_round(Noise().samples(50, 1), 5);
  CHECK(!ratio_within_run(five, five));
  CHECK(!ratio_between_runs(five, five, 1));
  CHECK(!ratio_within_run(one_client({1, 1, 1, 1, 1, 1}), one_client({1, 1, 0, 1, 1, 1})));
}

TEST_CASE("about 95% of intervals hold the true ratio") {
  Noise noise;
  const auto holds = [](const Estimate& ratio) { return ratio.low < 1.5 && 1.5 < ratio.high; };
  int within = 0;
  int between = 0;
  for (size_t run = 0; run < 100; ++run) {
    const size_t rounds = 6 + run % 8;
    const Rounds above = one_client(noise.samples(rounds, 3));
    const Rounds below = one_client(noise.samples(rounds, 2));
    within += holds(ratio_within_run(above, below).value()) ? 1 : 0;
    between += holds(ratio_between_runs(above, below, 1).value()) ? 1 : 0;
  }
  CHECK(within >= 90);
  CHECK(between >= 90);
  CHECK(within + between < 200);
}

TEST_CASE("drift that both sides of a round share does not hide a difference") {
  Noise noise;
  std::vector<double> fast;
  std::vector<double> slow;
  for (int round = 0; round < 20; ++round) {
    const double host = noise.next(0.5);
    fast.push_back(host * noise.next(0.01));
    slow.push_back(1.2 * host * noise.next(0.01));
  }
  const Estimate paired = ratio_within_run(one_client(fast), one_client(slow)).value();
  CHECK(judge({paired}) == std::vector{Verdict::kLower});
  const Estimate apart = ratio_between_runs(one_client(fast), one_client(slow), 1).value();
  CHECK(judge({apart}) == std::vector{Verdict::kNoDifference});
}

TEST_CASE("among many ratios of like things none is a difference, and a real one is found") {
  Noise noise;
  std::vector<Estimate> estimates;
  for (int metric = 0; metric <= 100; ++metric) {
    const Rounds above = one_client(noise.samples(20, metric < 100 ? 1 : 2));
    estimates.push_back(ratio_within_run(above, one_client(noise.samples(20, 1))).value());
  }
  const std::vector<Verdict> verdicts = judge(estimates);
  CHECK(std::ranges::count(verdicts, Verdict::kUnclear) > 0);
  CHECK(std::ranges::count_if(verdicts, is_difference) == 1);
  CHECK(verdicts.back() == Verdict::kHigher);
}

TEST_CASE("samples that never vary differ only if they are unequal") {
  const Rounds ones = one_client(std::vector(10, 1.0));
  const Rounds twos = one_client(std::vector(10, 2.0));
  CHECK(judge({*ratio_within_run(ones, ones), *ratio_within_run(ones, twos),
               *ratio_between_runs(ones, ones, 1), *ratio_between_runs(twos, ones, 1)}) ==
        std::vector{Verdict::kNoDifference, Verdict::kLower, Verdict::kNoDifference,
                    Verdict::kHigher});
}

}  // namespace
}  // namespace hutch::bench
