#include <algorithm>

#include "base/format.h"
#include "bench/report/comparison.h"
#include "bench/report/plots.h"
#include "bench/report/wording.h"

namespace hutch::bench {
namespace {

std::string page_of(std::string_view title, std::string_view body) {
  return fmt::format(R"(<!doctype html>
<html lang="en"><meta charset="utf-8"><title>{0}</title>
<meta name="viewport" content="width=device-width, initial-scale=1">
<style>
:root {{ color-scheme: light dark }}
body {{ font: 15px/1.35 system-ui, sans-serif; margin: 2em auto; max-width: 72em; padding: 0 1em }}
p {{ overflow-wrap: anywhere }}
pre {{ overflow-x: auto }}{1}</style>
<h1>{0}</h1>
{2}</html>
)",
                     title, kPlotStyle, body);
}

std::string paragraph_of(const std::vector<std::string>& lines) {
  std::string html;
  for (const std::string& line : lines) {
    html += html_text(line) + "<br>\n";
  }
  return html.empty() ? "" : fmt::format("<p>{}</p>\n", html);
}

// Nothing if there is no content.
std::string section_of(std::string_view title, std::string_view note, std::string_view content) {
  return content.empty()
             ? ""
             : fmt::format("<h2>{}</h2>\n<p>{}</p>\n{}", title, html_text(note), content);
}

}  // namespace

std::string to_html(const Report& report) {
  std::vector<RatioSet> ratios;
  for (const Level& level : report.levels) {
    std::ranges::move(ratios_of(level, report.rounds), std::back_inserter(ratios));
  }
  std::string html = paragraph_of(describe(report));
  html += section_of("Ratios", explain_ratios(report.rounds), plot_ratios(ratios));
  html +=
      section_of("Latency against concurrency",
                 "A dot is a median, or the mean of too few samples for one. A bar is their range.",
                 plot_concurrency(report));
  html +=
      section_of("Phases", "The phases' means add up to the whole's. Each plot has its own scale.",
                 plot_phases(report.levels.front()));
  constexpr std::array kTitles{"Times", "Sizes", "Rates", "Counts", "Use of a CPU"};
  for (size_t unit = 0; unit < kTitles.size(); ++unit) {
    html += section_of(kTitles.at(unit), "A dot is a sample. These plots share one scale.",
                       plot_samples(report, static_cast<Unit>(unit)));
  }
  html += fmt::format("<h2>All figures</h2>\n<pre>{}</pre>\n", html_text(to_table(report)));
  return page_of("hutch bench", html);
}

std::string to_html(const Comparison& comparison) {
  return page_of(
      "hutch bench compare",
      fmt::format("<h2>A</h2>\n{}<h2>B</h2>\n{}{}<h2>Ratios</h2>\n<p>{}</p>\n{}",
                  paragraph_of(comparison.first), paragraph_of(comparison.second),
                  comparison.warnings.empty()
                      ? ""
                      : "<h2>Warnings</h2>\n" + paragraph_of(comparison.warnings),
                  html_text(explain_ratios(comparison.rounds)), plot_ratios({comparison.ratios})));
}

}  // namespace hutch::bench
