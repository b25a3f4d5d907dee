#include "base/format.h"
#include "base/size.h"
#include "base/text.h"
#include "bench/report/ratios.h"
#include "bench/report/report.h"

namespace hutch::bench {
namespace {

std::string figures_of(const Result& result) {
  std::string text = fmt::format("\n{:44}{:>14}{:>14}{:>14}\n", escape(result.subject.version),
                                 "p50", "p95", "p99");
  for (const Series& series : result.measurements.all()) {
    text += fmt::format("{:44}", series.metric.description);
    for (const int percent : kPercentiles) {
      text += fmt::format("{:>14}", format_sample(series.percentile(percent), series.metric.unit));
    }
    text += '\n';
  }
  return text;
}

std::string line_of(const Ratio& ratio) {
  std::string text = fmt::format("{:52}{:>6.2f}", ratio.description, ratio.value);
  if (ratio.is_met) {
    text += fmt::format("   {}: {}", ratio.target, *ratio.is_met ? "met" : "MISSED");
  }
  return text + '\n';
}

}  // namespace

std::string format_sample(double sample, Unit unit) {
  switch (unit) {
    case Unit::kMilliseconds:
      return fmt::format("{:.{}f} ms", sample, sample < 10 ? 2 : 1);
    case Unit::kBytes:
      return fmt::format("{:.2f} MiB", sample / kMiB);
    case Unit::kBytesPerSecond:
      return fmt::format("{:.1f} MiB/s", sample / kMiB);
    case Unit::kPercent:
      return fmt::format("{:.3f} %", sample);
    case Unit::kCount:
      break;
  }
  return fmt::format("{:.0f}", sample);
}

std::vector<std::string> describe(const Report& report) {
  const http::Json& setting = report.setting;
  std::vector<std::string> lines{
      fmt::format("Hutch {}, {} host ({})", setting["version"].text(), setting["host"].text(),
                  setting["cpuModel"].text()),
      fmt::format("Guest: image {}, {} vCPU, {}, Linux {}", setting["image"].text(),
                  setting["cpus"].integer(), format_size(setting["memory"].integer()),
                  setting["guestKernel"].text()),
      fmt::format("Rounds: {}. Clients at once: {}.", report.sizes.rounds,
                  report.sizes.concurrency),
  };
  if (setting["host"].text() == "emulated") {
    lines.emplace_back("These times are emulated, and say nothing about hardware.");
  }
  return lines;
}

std::string to_table(const Report& report) {
  std::string text;
  for (const std::string& line : describe(report)) {
    text += escape(line) + '\n';
  }
  for (const Result& result : report.results) {
    text += figures_of(result);
  }
  const std::vector<Ratio> ratios = ratios_of(report.results);
  if (!ratios.empty()) {
    text += "\nRatios of medians\n";
  }
  for (const Ratio& ratio : ratios) {
    text += line_of(ratio);
  }
  return text;
}

}  // namespace hutch::bench
