#include "bench/statistics.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>
#include <random>
#include <span>

namespace hutch::bench {
namespace {

constexpr size_t kResamples = 2000;

double pooled_median(std::span<const std::vector<double>> rounds) {
  std::vector<double> pool;
  for (const std::vector<double>& round : rounds) {
    pool.insert(pool.end(), round.begin(), round.end());
  }
  return quantile(std::move(pool), 0.5);
}

bool can_estimate(const Rounds& rounds) {
  return rounds.size() >= samples_needed(50) &&
         std::ranges::all_of(rounds, [](const auto& round) { return std::ranges::min(round) > 0; });
}

// The standard fixes mt19937's output, but not that of its distributions, hence the plain modulo.
double resampled_median(const Rounds& rounds, std::mt19937_64& random) {
  std::vector<double> pool;
  pool.reserve(rounds.size());
  for (size_t drawn = 0; drawn < rounds.size(); ++drawn) {
    const std::vector<double>& round = rounds[random() % rounds.size()];
    pool.insert(pool.end(), round.begin(), round.end());
  }
  return quantile(std::move(pool), 0.5);
}

Estimate bootstrap(const Rounds& numerator, const Rounds& denominator, bool is_paired) {
  // Two generators with one seed draw the same rounds for both sides.
  std::mt19937_64 above(1);
  std::mt19937_64 below(is_paired ? 1 : 2);
  std::vector<double> ratios(kResamples);
  for (double& ratio : ratios) {
    ratio = resampled_median(numerator, above) / resampled_median(denominator, below);
  }
  return {.value = pooled_median(numerator) / pooled_median(denominator),
          .low = quantile(ratios, kErrorRate / 2),
          .high = quantile(ratios, 1 - kErrorRate / 2)};
}

std::vector<double> log_medians(const Rounds& rounds) {
  std::vector<double> logs;
  for (const std::vector<double>& round : rounds) {
    logs.push_back(std::log(quantile(round, 0.5)));
  }
  return logs;
}

// How many of `sorted` are below `value`, with each equal one as a half.
double count_below(const std::vector<double>& sorted, double value) {
  const auto equal = std::ranges::equal_range(sorted, value);
  return static_cast<double>(equal.begin() - sorted.begin()) +
         static_cast<double>(equal.size()) / 2;
}

// Both tests return a standard score, which is positive if the numerator is the larger. In the far
// tail, where Holm's method looks, the normal approximation errs towards no difference.

// With the correction for continuity, for a statistic whose values are `step` apart.
double standard_score(double from_mean, double step, double variance) {
  const double distance = std::abs(from_mean) - step / 2;
  return distance > 0 ? std::copysign(distance, from_mean) / std::sqrt(variance) : 0;
}

// Wilcoxon's signed-rank test.
double signed_rank_score(const std::vector<double>& above, const std::vector<double>& below) {
  std::vector<double> sizes;
  for (size_t round = 0; round < above.size(); ++round) {
    sizes.push_back(std::abs(above[round] - below[round]));
  }
  std::ranges::sort(sizes);
  double sum = 0;
  double squares = 0;
  for (size_t round = 0; round < above.size(); ++round) {
    if (const double difference = above[round] - below[round]; difference != 0) {
      const double rank = count_below(sizes, std::abs(difference)) + 0.5;
      sum += std::copysign(rank, difference);
      squares += rank * rank;
    }
  }
  return standard_score(sum, 2, squares);
}

// The Mann-Whitney test, with `shift` taken from each of `above`.
double rank_sum_score(const std::vector<double>& above, std::vector<double> below, double shift) {
  std::ranges::sort(below);
  double wins = 0;
  for (const double value : above) {
    wins += count_below(below, value - shift);
  }
  const auto pairs = static_cast<double>(above.size() * below.size());
  const auto total = static_cast<double>(above.size() + below.size());
  return standard_score(wins - pairs / 2, 1, pairs * (total + 1) / 12);
}

// Two-sided, and 1 if the score points the other way than the ratio does.
double p_value_of(double score, double ratio) {
  return std::min(1.0, std::erfc((ratio < 1 ? -score : score) / std::numbers::sqrt2));
}

}  // namespace

double quantile(std::vector<double> samples, double fraction) {
  const double position = fraction * static_cast<double>(samples.size() - 1);
  const auto lower = samples.begin() + static_cast<ptrdiff_t>(position);
  std::ranges::nth_element(samples, lower);
  const double next =
      lower + 1 == samples.end() ? *lower : *std::min_element(lower + 1, samples.end());
  return std::lerp(*lower, next, position - std::floor(position));
}

size_t samples_needed(int percent) {
  return static_cast<size_t>(std::ceil(std::log(kErrorRate / 2) / std::log(percent / 100.0)));
}

Rounds group_by_round(const std::vector<double>& samples, size_t rounds) {
  Rounds groups(std::min(rounds, samples.size()));
  for (size_t index = 0; index < samples.size(); ++index) {
    groups[index % groups.size()].push_back(samples[index]);
  }
  return groups;
}

double drift_within(const Rounds& rounds) {
  if (!can_estimate(rounds)) {
    return 1;
  }
  const std::span all(rounds);
  const size_t half = all.size() / 2;
  const double ratio = pooled_median(all.first(half)) / pooled_median(all.subspan(half));
  return std::max(ratio, 1 / ratio);
}

std::optional<Estimate> ratio_within_run(const Rounds& numerator, const Rounds& denominator) {
  if (numerator.size() != denominator.size()) {
    return ratio_between_runs(numerator, denominator, 1);
  }
  if (!can_estimate(numerator) || !can_estimate(denominator)) {
    return std::nullopt;
  }
  Estimate estimate = bootstrap(numerator, denominator, true);
  const double score = signed_rank_score(log_medians(numerator), log_medians(denominator));
  estimate.p_value = p_value_of(score, estimate.value);
  return estimate;
}

std::optional<Estimate> ratio_between_runs(const Rounds& numerator, const Rounds& denominator,
                                           double drift) {
  if (!can_estimate(numerator) || !can_estimate(denominator)) {
    return std::nullopt;
  }
  Estimate estimate = bootstrap(numerator, denominator, false);
  estimate.low /= drift;
  estimate.high *= drift;
  const double shift = std::copysign(std::log(drift), estimate.value - 1);
  const double score = rank_sum_score(log_medians(numerator), log_medians(denominator), shift);
  estimate.p_value = p_value_of(score, estimate.value);
  return estimate;
}

std::vector<Verdict> judge(const std::vector<Estimate>& estimates) {
  std::vector<size_t> order(estimates.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](size_t index) { return estimates[index].p_value; });
  std::vector<Verdict> verdicts(estimates.size(), Verdict::kNoDifference);
  size_t left = estimates.size();
  bool is_clear = true;
  for (const size_t index : order) {
    const Estimate& estimate = estimates[index];
    is_clear = is_clear && estimate.p_value <= kErrorRate / static_cast<double>(left--);
    if (estimate.high < 1 || estimate.low > 1) {
      const Verdict direction = estimate.high < 1 ? Verdict::kLower : Verdict::kHigher;
      verdicts[index] = is_clear ? direction : Verdict::kUnclear;
    }
  }
  return verdicts;
}

}  // namespace hutch::bench
