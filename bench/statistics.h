#pragma once

#include <cstddef>
#include <optional>
#include <vector>

namespace hutch::bench {

// One minus the confidence of every interval and of every set of verdicts.
inline constexpr double kErrorRate = 0.05;

// Interpolates between the two nearest samples. `samples` must not be empty.
double quantile(std::vector<double> samples, double fraction);

// With fewer samples, even the largest is no upper end for a 95% interval of this percentile: 6 for
// the median, 72 for p95 and 368 for p99.
size_t samples_needed(int percent);

// The samples of each round. Clients that run at once slow each other, so only whole rounds are
// independent.
using Rounds = std::vector<std::vector<double>>;

// `samples` holds each client's in turn.
Rounds group_by_round(const std::vector<double>& samples, size_t rounds);

// The factor, at least 1, between the medians of a run's first and second halves.
double drift_within(const Rounds& rounds);

// A ratio of two medians.
struct Estimate {
  double value = 1;
  // Its 95% confidence interval.
  double low = 1;
  double high = 1;
  // The chance of so clear a difference between two things that are alike, by a rank test.
  double p_value = 1;
};

// Both of these give nothing if the rounds are too few, or if a sample is not positive. The
// interval is a seeded bootstrap over rounds, so the same samples always give the same interval.

// For samples of one run, where what slows a round slows both of its sides.
std::optional<Estimate> ratio_within_run(const Rounds& numerator, const Rounds& denominator);
// `drift` is the factor, at least 1, by which the runs may differ for no cause in what they
// measure. It widens the interval, and the test asks for a difference beyond it.
std::optional<Estimate> ratio_between_runs(const Rounds& numerator, const Rounds& denominator,
                                           double drift);

enum class Verdict {
  kNoDifference,
  // The interval excludes 1, but among so many ratios one may do that by chance.
  kUnclear,
  kLower,
  kHigher,
};

// Judges ratios that are read together, by Holm's method: where all the sides are alike, the chance
// of any kLower or kHigher is at most kErrorRate.
std::vector<Verdict> judge(const std::vector<Estimate>& estimates);

}  // namespace hutch::bench
