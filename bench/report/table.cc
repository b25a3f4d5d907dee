#include <algorithm>

#include "base/format.h"
#include "base/text.h"
#include "bench/report/comparison.h"
#include "bench/report/wording.h"

namespace hutch::bench {
namespace {

using TableRow = std::vector<std::string>;

// The first column is aligned to the left, and the others to the right. A column with nothing below
// its heading is left out. A row of one cell may run across the columns.
std::string align(const std::vector<TableRow>& rows) {
  std::vector<size_t> widths(rows.front().size());
  for (const TableRow& row : std::span(rows).subspan(1)) {
    for (size_t column = 0; column < row.size() && row.size() > 1; ++column) {
      if (!row[column].empty()) {
        widths[column] =
            std::max({widths[column], row[column].size(), rows.front()[column].size()});
      }
    }
  }
  std::string text;
  for (const TableRow& row : rows) {
    std::string line = fmt::format("{:{}}", row.front(), widths.front());
    for (size_t column = 1; column < row.size(); ++column) {
      line += widths[column] > 0 ? fmt::format("  {:>{}}", row[column], widths[column]) : "";
    }
    text += '\n' + line.erase(line.find_last_not_of(' ') + 1);
  }
  return text + '\n';
}

// For a terminal. Unlike escape(), it leaves the quotes and backslashes of a command line alone.
std::string without_controls(std::string_view text) {
  const auto is_plain = [](unsigned char letter) { return letter >= ' ' && letter <= '~'; };
  return std::ranges::all_of(text, is_plain) ? std::string(text) : escape(text);
}

TableRow figures_row(std::string_view indent, const Samples& samples) {
  const Unit unit = samples.metric.unit;
  TableRow row{std::string(indent) + without_controls(samples.metric.description)};
  for (const int percent : kPercentiles) {
    const std::optional<double> value = samples.percentile(percent);
    row.push_back(value ? format_sample(*value, unit) : "");
  }
  for (const double value : {samples.mean(), samples.min(), samples.max()}) {
    row.push_back(format_sample(value, unit));
  }
  return row;
}

std::string figures_of(const Result& result, uint32_t clients) {
  if (result.measurements.all().empty()) {
    return "";
  }
  std::vector<TableRow> rows{
      {result.name + clients_suffix(clients), "p50", "p95", "p99", "mean", "min", "max"}};
  for (const Series& series : result.measurements.all()) {
    rows.push_back(figures_row("", series));
    for (const Samples& phase : series.phases) {
      rows.push_back(figures_row("  ", phase));
    }
    if (!series.counts.empty()) {
      rows.push_back({fmt::format("  ({})", format_counts(series))});
    }
  }
  return align(rows);
}

std::string ratio_table(const RatioSet& set, bool shows_medians) {
  std::vector<TableRow> rows{{without_controls(set.title), "A", "B", "ratio", ""}};
  for (const Ratio& ratio : set.ratios) {
    rows.push_back({without_controls(ratio.description),
                    shows_medians ? format_sample(ratio.denominator, ratio.unit) : "",
                    shows_medians ? format_sample(ratio.numerator, ratio.unit) : "",
                    format_estimate(ratio.estimate), std::string(verdict_name(ratio.verdict))});
  }
  return set.ratios.empty() ? "" : align(rows);
}

std::string lines_of(std::string_view indent, const std::vector<std::string>& lines) {
  std::string text;
  for (const std::string& line : lines) {
    text += fmt::format("{}{}\n", indent, without_controls(line));
  }
  return text;
}

}  // namespace

std::string to_table(const Report& report) {
  std::string text = lines_of("", describe(report));
  std::string ratios;
  for (const Level& level : report.levels) {
    for (const Result& result : level.results) {
      text += figures_of(result, level.clients);
    }
    for (const RatioSet& set : ratios_of(level, report.rounds)) {
      ratios += ratio_table(set, false);
    }
  }
  if (!ratios.empty() || report.rounds < samples_needed(50)) {
    text += fmt::format("{}\n{}\n", ratios, explain_ratios(report.rounds));
  }
  return text;
}

std::string to_table(const Comparison& comparison) {
  return fmt::format("A\n{}B\n{}{}{}{}\n{}\n", lines_of("  ", comparison.first),
                     lines_of("  ", comparison.second), comparison.warnings.empty() ? "" : "\n",
                     lines_of("Warning: ", comparison.warnings),
                     ratio_table(comparison.ratios, true), explain_ratios(comparison.rounds));
}

}  // namespace hutch::bench
