#include <algorithm>

#include "base/fail.h"
#include "base/text.h"
#include "bench/report/wording.h"

namespace hutch::bench {
namespace {

using http::Json;

// The members at the top of a report that are not its setting. Only 0.1.0 wrote missedTargets.
constexpr std::array<std::string_view, 9> kResultKeys{
    "rounds", "referenceMs", "concurrency",        "metrics",      "peers",
    "ratios", "intervals",   "otherConcurrencies", "missedTargets"};

// Between these, no sum or ratio of samples overflows.
constexpr double kSmallestSample = 1e-30;
constexpr double kLargestSample = 1e30;

// Calls `read` on a member, and names the member in any error.
template <typename Read>
auto read_member(const Json& object, std::string_view name, Read read) {
  try {
    return std::invoke(read, object[name]);
  } catch (const Error& error) {
    fail(ErrorCode::kMalformedData, "{}: {}", escape(name), error.what());
  }
}

uint32_t parse_positive(const Json& number) {
  if (number.integer() < 1 || number.integer() > UINT32_MAX) {
    fail(ErrorCode::kMalformedData, "{} is out of range", number.integer());
  }
  return static_cast<uint32_t>(number.integer());
}

std::vector<double> parse_samples(const Json& array) {
  std::vector<double> samples;
  for (const Json& item : array.items()) {
    const double sample = samples.emplace_back(item.number());
    if (sample != 0 && (sample < kSmallestSample || sample > kLargestSample)) {
      fail(ErrorCode::kMalformedData, "{} is out of range", sample);
    }
  }
  if (samples.empty()) {
    fail(ErrorCode::kMalformedData, "there is no sample");
  }
  return samples;
}

std::vector<double> parse_reference(const Json& array) {
  std::vector<double> times = array.is_null() ? std::vector<double>() : parse_samples(array);
  if (std::ranges::count(times, 0) > 0) {
    fail(ErrorCode::kMalformedData, "0 is out of range");
  }
  return times;
}

Unit parse_unit(const Json& name) {
  const auto* const found = std::ranges::find(kUnitNames, name.text());
  if (found == kUnitNames.end()) {
    fail(ErrorCode::kMalformedData, "{} is unknown", quote(name.text()));
  }
  return static_cast<Unit>(found - kUnitNames.begin());
}

Measurements parse_metrics(const Json& metrics) {
  Measurements measurements;
  for (const Json::Member& member : metrics.members()) {
    measurements.add(read_member(metrics, member.name, [&](const Json& series) {
      const Metric metric{member.name, read_member(series, "unit", parse_unit),
                          read_member(series, "description", &Json::text)};
      return Series{{metric, read_member(series, "samples", parse_samples)}};
    }));
  }
  return measurements;
}

Level parse_level(const Json& json) {
  Level level;
  level.results.push_back(
      {.name = "hutch", .measurements = read_member(json, "metrics", parse_metrics)});
  level.clients = read_member(json, "concurrency", parse_positive);
  for (const Json::Member& peer : read_member(json, "peers", &Json::members)) {
    level.results.push_back({.name = peer.name,
                             .version = read_member(peer.value, "version", &Json::text),
                             .measurements = read_member(peer.value, "metrics", parse_metrics)});
  }
  return level;
}

}  // namespace

Report parse_report(std::string_view text) {
  const Json json = Json::parse(text);
  Report report{.setting = Json::Object(), .levels = {parse_level(json)}};
  report.rounds = read_member(json, "rounds", parse_positive);
  report.reference = read_member(json, "referenceMs", parse_reference);
  if (!json["otherConcurrencies"].is_null()) {
    for (const Json& level : read_member(json, "otherConcurrencies", &Json::items)) {
      report.levels.push_back(parse_level(level));
    }
  }
  for (const auto& [name, value] : json.members()) {
    if (std::ranges::count(kResultKeys, name) == 0) {
      report.setting.set(name, value);
    }
  }
  return report;
}

}  // namespace hutch::bench
