#include "bench/report/comparison.h"

#include <algorithm>
#include <set>

#include "base/fail.h"
#include "base/text.h"
#include "bench/report/wording.h"

namespace hutch::bench {
namespace {

using http::Json;

// Two runs that are worth comparing differ in these.
constexpr std::array<std::string_view, 4> kExpectedToDiffer{"date", "version", "commit",
                                                            "commandLine"};

// Drift in the host's speed below this factor is not worth a warning.
constexpr double kNotableDrift = 1.1;

void warn_of_settings(const Json& first, const Json& second, std::vector<std::string>& warnings) {
  std::set<std::string> names;
  for (const Json* const setting : {&first, &second}) {
    for (const Json::Member& member : setting->members()) {
      names.insert(member.name);
    }
  }
  for (const std::string& name : names) {
    if (std::ranges::count(kExpectedToDiffer, name) == 0 &&
        first[name].dump() != second[name].dump()) {
      warnings.push_back(fmt::format("{} is {} in A, and {} in B", name,
                                     format_setting(first[name]), format_setting(second[name])));
    }
  }
}

// The factor, at least 1, between the runs' times for the same fixed work.
double host_drift(const Report& first, const Report& second, std::vector<std::string>& warnings) {
  if (first.reference.empty() || second.reference.empty()) {
    warnings.emplace_back(
        "a report does not give its host's speed, so drift may pass for a change");
    return 1;
  }
  const double ratio = quantile(second.reference, 0.5) / quantile(first.reference, 0.5);
  const double drift = std::max(ratio, 1 / ratio);
  if (drift > kNotableDrift) {
    warnings.push_back(
        fmt::format("the host was {:.2f} times {} in B, so the intervals of times and rates are "
                    "that much wider",
                    drift, ratio > 1 ? "slower" : "faster"));
  }
  return drift;
}

class Comparer {
 public:
  Comparer(const Report& first, const Report& second, double least_drift)
      : first_(first), second_(second), least_drift_(least_drift) {}

  Comparison run() && {
    result_ = {.first = describe(first_),
               .second = describe(second_),
               .ratios = {.title = "B / A"},
               .rounds = std::min(first_.rounds, second_.rounds)};
    warn_of_settings(first_.setting, second_.setting, result_.warnings);
    host_drift_ = host_drift(first_, second_, result_.warnings);
    for (const Level& level : first_.levels) {
      const auto other = std::ranges::find(second_.levels, level.clients, &Level::clients);
      if (other != second_.levels.end()) {
        compare_levels(level, *other);
      }
    }
    if (common_ == 0) {
      fail(ErrorCode::kInvalidArgument,
           "the reports have no metric in common at the same concurrency");
    }
    if (const size_t lone = count_series(first_) + count_series(second_) - 2 * common_; lone > 0) {
      result_.warnings.push_back(fmt::format("metrics that are in only one report: {}", lone));
    }
    result_.ratios.give_verdicts();
    return std::move(result_);
  }

 private:
  static size_t count_series(const Report& report) {
    size_t count = 0;
    for (const Level& level : report.levels) {
      for (const Result& result : level.results) {
        count += result.measurements.all().size();
      }
    }
    return count;
  }

  void compare_levels(const Level& first, const Level& second) {
    for (const Result& before : first.results) {
      const auto after = std::ranges::find(second.results, before.name, &Result::name);
      if (after == second.results.end()) {
        continue;
      }
      const bool is_peer = &before != &first.results.front();
      if (is_peer && before.version != after->version && &first == &first_.levels.front()) {
        result_.warnings.push_back(
            fmt::format("{} is {} in A, and {} in B", before.name, before.version, after->version));
      }
      for (const Series& series : before.measurements.all()) {
        const Series* const other = after->measurements.find(series.metric.name);
        if (other != nullptr && other->metric.unit == series.metric.unit) {
          compare_series(series, *other, is_peer ? before.name + ": " : "", first.clients);
        }
      }
    }
  }

  // One run's samples cannot show how far another run would drift. So the drift is taken to be the
  // largest that there is a sign of: within either run, or in the host's own speed.
  void compare_series(const Series& first, const Series& second, const std::string& prefix,
                      uint32_t clients) {
    ++common_;
    const Rounds before = group_by_round(first.samples, first_.rounds);
    const Rounds after = group_by_round(second.samples, second_.rounds);
    const Unit unit = first.metric.unit;
    const bool follows_speed = unit != Unit::kBytes && unit != Unit::kCount;
    const double drift = std::max({drift_within(before), drift_within(after),
                                   least_drift_ * (follows_speed ? host_drift_ : 1)});
    const std::string suffix = clients_suffix(clients);
    result_.ratios.add(prefix + first.metric.name + suffix,
                       prefix + second.metric.description + suffix, second, first,
                       ratio_between_runs(after, before, drift));
  }

  const Report& first_;
  const Report& second_;
  double least_drift_;
  double host_drift_ = 1;
  size_t common_ = 0;
  Comparison result_;
};

}  // namespace

Comparison compare(const Report& first, const Report& second, double least_drift) {
  return Comparer(first, second, least_drift).run();
}

}  // namespace hutch::bench
