#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace hutch::bench {

enum class Unit { kMilliseconds, kBytes, kBytesPerSecond, kCount, kPercent };

// Something that is measured. Its name is the key in the JSON report, so it never changes.
struct Metric {
  std::string_view name;
  Unit unit;
  std::string_view description;
};

inline Metric duration(std::string_view name, std::string_view description) {
  return {name, Unit::kMilliseconds, description};
}

inline Metric size(std::string_view name, std::string_view description) {
  return {name, Unit::kBytes, description};
}

inline Metric rate(std::string_view name, std::string_view description) {
  return {name, Unit::kBytesPerSecond, description};
}

inline Metric count(std::string_view name, std::string_view description) {
  return {name, Unit::kCount, description};
}

// The samples of one metric.
struct Series {
  Metric metric;
  // In the order taken. Never empty.
  std::vector<double> samples;

  // By the nearest-rank method: the smallest sample that at least `percent` of the samples do not
  // exceed.
  double percentile(int percent) const;
};

// One series for each metric, in the order in which the metrics were first sampled.
class Measurements {
 public:
  void add(const Metric& metric, double sample);
  void add(const Measurements& others);

  const std::vector<Series>& all() const { return series_; }
  const Series* find(std::string_view name) const;

 private:
  std::vector<Series> series_;
};

}  // namespace hutch::bench
