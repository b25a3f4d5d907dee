#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace hutch::bench {

enum class Unit { kMilliseconds, kBytes, kBytesPerSecond, kCount, kPercent };

// Something that is measured. Its name is the key in the JSON report, so it never changes.
struct Metric {
  std::string name;
  Unit unit = Unit::kCount;
  std::string description;
};

inline Metric duration(std::string name, std::string description) {
  return {std::move(name), Unit::kMilliseconds, std::move(description)};
}

inline Metric size(std::string name, std::string description) {
  return {std::move(name), Unit::kBytes, std::move(description)};
}

inline Metric rate(std::string name, std::string description) {
  return {std::move(name), Unit::kBytesPerSecond, std::move(description)};
}

inline Metric count(std::string name, std::string description) {
  return {std::move(name), Unit::kCount, std::move(description)};
}

// The samples of one metric.
struct Samples {
  Metric metric;
  // Each client's in turn, in the order of the rounds.
  std::vector<double> samples;

  // Nothing if the samples are too few to bound this percentile.
  std::optional<double> percentile(int percent) const;
  double mean() const;
  double min() const;
  double max() const;
};

// A metric's samples, with what explains them.
struct Series : Samples {
  // The parts of a time, in order. Their samples add up to the time's, index by index.
  std::vector<Samples> phases;
  // The host's events during the same work, from rounds that were not timed.
  std::vector<Samples> counts;
};

// One series for each metric, in the order in which the metrics were first sampled.
class Measurements {
 public:
  void add(const Metric& metric, double sample) { add(Series{{metric, {sample}}}); }
  // Appends to the series of the same name, and likewise to its phases and counts.
  void add(const Series& more);

  // Keeps only the first samples of each series.
  void truncate(size_t count);

  const std::vector<Series>& all() const { return series_; }
  const Series* find(std::string_view name) const;

 private:
  std::vector<Series> series_;
};

}  // namespace hutch::bench
