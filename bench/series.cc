#include "bench/series.h"

#include <algorithm>

namespace hutch::bench {
namespace {

std::string_view name_of(const Series& series) {
  return series.metric.name;
}

}  // namespace

double Series::percentile(int percent) const {
  std::vector<double> sorted = samples;
  std::ranges::sort(sorted);
  const size_t rank = (sorted.size() * percent + 99) / 100;
  return sorted.at(std::max<size_t>(rank, 1) - 1);
}

void Measurements::add(const Metric& metric, double sample) {
  const auto found = std::ranges::find(series_, metric.name, name_of);
  if (found == series_.end()) {
    series_.push_back({metric, {sample}});
  } else {
    found->samples.push_back(sample);
  }
}

void Measurements::add(const Measurements& others) {
  for (const Series& series : others.series_) {
    for (const double sample : series.samples) {
      add(series.metric, sample);
    }
  }
}

const Series* Measurements::find(std::string_view name) const {
  const auto found = std::ranges::find(series_, name, name_of);
  return found == series_.end() ? nullptr : &*found;
}

}  // namespace hutch::bench
