#include "base/format.h"
#include "bench/report/comparison.h"
#include "bench/report/wording.h"

namespace hutch::bench {
namespace {

using http::Json;

Json samples_json(const Samples& samples) {
  Json json = Json::Object{{"description", samples.metric.description},
                           {"unit", kUnitNames.at(static_cast<size_t>(samples.metric.unit))},
                           {"mean", samples.mean()}};
  for (const int percent : kPercentiles) {
    json.set(fmt::format("p{}", percent), samples.percentile(percent));
  }
  json.set("samples", Json::Array(samples.samples.begin(), samples.samples.end()));
  return json;
}

Json parts_json(const std::vector<Samples>& parts) {
  Json json = Json::Object();
  for (const Samples& part : parts) {
    json.set(part.metric.name, samples_json(part));
  }
  return json;
}

Json metrics_json(const Measurements& measurements) {
  Json metrics = Json::Object();
  for (const Series& series : measurements.all()) {
    Json json = samples_json(series);
    if (!series.phases.empty()) {
      json.set("phases", parts_json(series.phases));
    }
    if (!series.counts.empty()) {
      json.set("counts", parts_json(series.counts));
    }
    metrics.set(series.metric.name, std::move(json));
  }
  return metrics;
}

void add_ratios(const std::vector<RatioSet>& sets, Json& json) {
  Json values = Json::Object();
  Json intervals = Json::Object();
  for (const RatioSet& set : sets) {
    for (const Ratio& ratio : set.ratios) {
      values.set(ratio.name, ratio.estimate.value);
      intervals.set(ratio.name, Json::Object{{"low", ratio.estimate.low},
                                             {"high", ratio.estimate.high},
                                             {"verdict", verdict_name(ratio.verdict)}});
    }
  }
  json.set("ratios", std::move(values));
  json.set("intervals", std::move(intervals));
}

// `json` with the level's members added.
Json level_json(Json json, const Level& level, uint32_t rounds) {
  Json peers = Json::Object();
  for (const Result& peer : std::span(level.results).subspan(1)) {
    peers.set(peer.name, Json::Object{{"version", peer.version},
                                      {"metrics", metrics_json(peer.measurements)}});
  }
  json.set("concurrency", level.clients);
  json.set("metrics", metrics_json(level.results.front().measurements));
  json.set("peers", std::move(peers));
  add_ratios(ratios_of(level, rounds), json);
  return json;
}

}  // namespace

Json to_json(const Report& report) {
  Json json = report.setting;
  json.set("rounds", report.rounds);
  json.set("referenceMs", Json::Array(report.reference.begin(), report.reference.end()));
  json = level_json(json, report.levels.front(), report.rounds);
  Json::Array others;
  for (const Level& level : std::span(report.levels).subspan(1)) {
    others.push_back(level_json(Json::Object(), level, report.rounds));
  }
  json.set("otherConcurrencies", std::move(others));
  return json;
}

Json to_json(const Comparison& comparison) {
  Json json = Json::Object{{"warnings", comparison.warnings}};
  add_ratios({comparison.ratios}, json);
  return json;
}

}  // namespace hutch::bench
