#include "bench/report.h"

#include <fmt/core.h>

#include <array>

#include "base/size.h"

namespace hutch::bench {
namespace {

using http::Json;

constexpr std::array kPercentiles{50, 95, 99};

// Of two medians from one run. These mean something even where times do not.
struct Ratio {
  std::string_view numerator;
  std::string_view denominator;
  std::string_view description;
  double value = 0;
};

constexpr Ratio kRatios[] = {
    {"create_python", "exec_python", "create to Python / warm exec"},
    {"exec_python", "spawn_python", "warm exec of Python / in the guest"},
    {"create_true", "boot", "create / cold boot"},
    {"wake_old", "wake", "wake after 100 cycles / first wake"},
};

std::vector<Ratio> ratios_of(const Measurements& measurements) {
  std::vector<Ratio> ratios;
  for (Ratio ratio : kRatios) {
    const Series* const numerator = measurements.find(ratio.numerator);
    const Series* const denominator = measurements.find(ratio.denominator);
    if (numerator != nullptr && denominator != nullptr) {
      ratio.value = numerator->percentile(50) / denominator->percentile(50);
      ratios.push_back(ratio);
    }
  }
  return ratios;
}

std::string_view unit_name(Unit unit) {
  constexpr std::array kNames{"ms", "bytes", "bytes/s", "count"};
  return kNames.at(static_cast<size_t>(unit));
}

std::string format_sample(double sample, Unit unit) {
  switch (unit) {
    case Unit::kMilliseconds:
      return fmt::format("{:.{}f} ms", sample, sample < 10 ? 2 : 1);
    case Unit::kBytes:
      return fmt::format("{:.2f} MiB", sample / kMiB);
    case Unit::kBytesPerSecond:
      return fmt::format("{:.1f} MiB/s", sample / kMiB);
    case Unit::kCount:
      break;
  }
  return fmt::format("{:.0f}", sample);
}

Json series_json(const Series& series) {
  Json json = Json::Object{{"description", series.metric.description},
                           {"unit", unit_name(series.metric.unit)}};
  for (const int percent : kPercentiles) {
    json.set(fmt::format("p{}", percent), series.percentile(percent));
  }
  json.set("samples", Json::Array(series.samples.begin(), series.samples.end()));
  return json;
}

std::string heading(const Json& setting, const Plan& plan) {
  return fmt::format(
      "Hutch {}, {} host ({})\nGuest: image {}, {} vCPU, {}, Linux {}\n"
      "Rounds: {}. Clients at once: {}.\n",
      setting["version"].text(), setting["host"].text(), setting["cpuModel"].text(),
      setting["image"].text(), setting["cpus"].integer(), format_size(setting["memory"].integer()),
      setting["guestKernel"].text(), plan.rounds, plan.concurrency);
}

}  // namespace

Json Report::to_json() const {
  Json metrics = Json::Object();
  for (const Series& series : measurements.all()) {
    metrics.set(series.metric.name, series_json(series));
  }
  Json ratios = Json::Object();
  for (const Ratio& ratio : ratios_of(measurements)) {
    ratios.set(fmt::format("{}/{}", ratio.numerator, ratio.denominator), ratio.value);
  }
  Json json = setting;
  json.set("rounds", plan.rounds);
  json.set("concurrency", plan.concurrency);
  json.set("metrics", metrics);
  json.set("ratios", ratios);
  return json;
}

std::string Report::to_table() const {
  std::string text = heading(setting, plan);
  text += fmt::format("\n{:40}{:>14}{:>14}{:>14}\n", "", "p50", "p95", "p99");
  for (const Series& series : measurements.all()) {
    text += fmt::format("{:40}", series.metric.description);
    for (const int percent : kPercentiles) {
      text += fmt::format("{:>14}", format_sample(series.percentile(percent), series.metric.unit));
    }
    text += '\n';
  }
  const std::vector<Ratio> ratios = ratios_of(measurements);
  if (!ratios.empty()) {
    text += "\nRatios of medians\n";
  }
  for (const Ratio& ratio : ratios) {
    text += fmt::format("{:40}{:>14.2f}\n", ratio.description, ratio.value);
  }
  if (setting["host"].text() == "emulated") {
    text += "\nThese times are emulated, and say nothing about hardware.\n";
  }
  return text;
}

}  // namespace hutch::bench
