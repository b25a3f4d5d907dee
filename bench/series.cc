#include "bench/series.h"

#include <algorithm>
#include <numeric>

#include "bench/statistics.h"

namespace hutch::bench {
namespace {

std::string_view name_of(const Samples& samples) {
  return samples.metric.name;
}

template <typename Entry>
Entry& append_samples(std::vector<Entry>& entries, const Samples& more) {
  const auto found = std::ranges::find(entries, name_of(more), name_of);
  Entry& entry = found == entries.end() ? entries.emplace_back() : *found;
  entry.metric = more.metric;
  entry.samples.insert(entry.samples.end(), more.samples.begin(), more.samples.end());
  return entry;
}

}  // namespace

std::optional<double> Samples::percentile(int percent) const {
  if (samples.size() < samples_needed(percent)) {
    return std::nullopt;
  }
  return quantile(samples, percent / 100.0);
}

double Samples::mean() const {
  return std::accumulate(samples.begin(), samples.end(), 0.0) / static_cast<double>(samples.size());
}

double Samples::min() const {
  return std::ranges::min(samples);
}

double Samples::max() const {
  return std::ranges::max(samples);
}

void Measurements::add(const Series& more) {
  Series& series = append_samples(series_, more);
  for (const Samples& phase : more.phases) {
    append_samples(series.phases, phase);
  }
  for (const Samples& events : more.counts) {
    append_samples(series.counts, events);
  }
}

void Measurements::truncate(size_t count) {
  for (Series& series : series_) {
    series.samples.resize(std::min(count, series.samples.size()));
    for (Samples& phase : series.phases) {
      phase.samples.resize(std::min(count, phase.samples.size()));
    }
  }
}

const Series* Measurements::find(std::string_view name) const {
  const auto found = std::ranges::find(series_, name, name_of);
  return found == series_.end() ? nullptr : &*found;
}

}  // namespace hutch::bench
