#include <algorithm>

#include "base/format.h"
#include "bench/report/ratios.h"
#include "bench/report/report.h"

namespace hutch::bench {
namespace {

constexpr std::string_view kHead = R"(<!doctype html>
<html lang="en"><meta charset="utf-8"><title>hutch bench</title>
<style>
:root { color-scheme: light dark }
body { font: 15px system-ui, sans-serif; margin: 2em auto; max-width: 72em; padding: 0 1em }
table { border-collapse: collapse }
th, td { padding: .15em .7em; text-align: left; white-space: pre }
tbody { border-top: 1px solid #8884 }
.figure { text-align: right; font-variant-numeric: tabular-nums }
.missed { color: #d55e00; font-weight: bold }
circle { fill: #999; fill-opacity: .5 }
.hutch circle { fill: #0072b2 }
line { stroke: currentColor }
</style>
<h1>hutch bench</h1>
)";

constexpr double kPlotWidth = 360;

std::string html_text(std::string_view text) {
  std::string html;
  for (const char letter : text) {
    const bool is_markup = std::string_view("&<>\"").find(letter) != std::string_view::npos;
    html += is_markup ? fmt::format("&#{};", int{letter}) : std::string(1, letter);
  }
  return html;
}

// A dot for each sample and a line at their median, on an axis from 0 to `most`.
std::string plot(const Series& series, double most) {
  const auto position = [&](double sample) { return most > 0 ? sample / most * kPlotWidth : 0; };
  std::string svg =
      fmt::format(R"(<svg width="{0}" height="16" viewBox="-4 0 {0} 16">)", kPlotWidth + 8);
  for (const double sample : series.samples) {
    svg += fmt::format(R"(<circle cx="{:.1f}" cy="8" r="3"/>)", position(sample));
  }
  return svg + fmt::format(R"(<line x1="{0:.1f}" x2="{0:.1f}" y2="16"/></svg>)",
                           position(series.percentile(50)));
}

// One row for each subject, all on one axis.
std::string rows_of(const Metric& metric, const std::vector<Result>& results) {
  double most = 0;
  for (const Result& result : results) {
    const Series* const series = result.measurements.find(metric.name);
    most = series == nullptr ? most : std::max(most, series->percentile(100));
  }
  std::string html = "<tbody>";
  std::string heading = html_text(metric.description);
  for (const Result& result : results) {
    const Series* const series = result.measurements.find(metric.name);
    if (series == nullptr) {
      continue;
    }
    html += fmt::format(R"(<tr class="{0}"><th>{1}<td>{0})", html_text(result.subject.name),
                        std::exchange(heading, ""));
    for (const int percent : kPercentiles) {
      html += R"(<td class="figure">)" + format_sample(series->percentile(percent), metric.unit);
    }
    html += "<td>" + plot(*series, most) + '\n';
  }
  return html;
}

std::string row_of(const Ratio& ratio) {
  const bool is_missed = !ratio.is_met.value_or(true);
  return fmt::format(R"(<tr class="{}"><td>{}<td class="figure">{:.2f}<td>{}{})",
                     is_missed ? "missed" : "", html_text(ratio.description), ratio.value,
                     ratio.target, is_missed ? ": missed" : "");
}

}  // namespace

std::string to_html(const Report& report) {
  std::string html(kHead);
  html += "<p>";
  for (const std::string& line : describe(report)) {
    html += html_text(line) + "<br>\n";
  }
  for (const Result& peer : std::span(report.results).subspan(1)) {
    html += html_text(fmt::format("{}: {}", peer.subject.name, peer.subject.version)) + "<br>\n";
  }
  html += "<h2>Figures</h2>\n<table><thead><tr><th><th><th>p50<th>p95<th>p99<th>Samples, from 0\n";
  for (const Series& series : report.results.front().measurements.all()) {
    html += rows_of(series.metric, report.results);
  }
  html += "</table>\n<h2>Ratios of medians</h2>\n<table>\n";
  for (const Ratio& ratio : ratios_of(report.results)) {
    html += row_of(ratio) + '\n';
  }
  return html + "</table></html>\n";
}

}  // namespace hutch::bench
