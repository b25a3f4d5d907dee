#include "base/format.h"
#include "base/text.h"
#include "bench/report/ratios.h"
#include "bench/report/report.h"

namespace hutch::bench {
namespace {

using http::Json;

std::string_view unit_name(Unit unit) {
  constexpr std::array kNames{"ms", "bytes", "bytes/s", "count", "%"};
  return kNames.at(static_cast<size_t>(unit));
}

Json series_json(const Series& series) {
  Json json = Json::Object{{"description", trim(series.metric.description)},
                           {"unit", unit_name(series.metric.unit)}};
  for (const int percent : kPercentiles) {
    json.set(fmt::format("p{}", percent), series.percentile(percent));
  }
  json.set("samples", Json::Array(series.samples.begin(), series.samples.end()));
  return json;
}

Json metrics_json(const Measurements& measurements) {
  Json metrics = Json::Object();
  for (const Series& series : measurements.all()) {
    metrics.set(series.metric.name, series_json(series));
  }
  return metrics;
}

}  // namespace

Json to_json(const Report& report) {
  Json peers = Json::Object();
  for (const Result& peer : std::span(report.results).subspan(1)) {
    peers.set(peer.subject.name, Json::Object{{"version", peer.subject.version},
                                              {"metrics", metrics_json(peer.measurements)}});
  }
  Json ratios = Json::Object();
  Json::Array missed;
  for (const Ratio& ratio : ratios_of(report.results)) {
    ratios.set(ratio.name, ratio.value);
    if (!ratio.is_met.value_or(true)) {
      missed.emplace_back(ratio.name);
    }
  }
  Json json = report.setting;
  json.set("rounds", report.sizes.rounds);
  json.set("concurrency", report.sizes.concurrency);
  json.set("metrics", metrics_json(report.results.front().measurements));
  json.set("peers", peers);
  json.set("ratios", ratios);
  json.set("missedTargets", missed);
  return json;
}

}  // namespace hutch::bench
