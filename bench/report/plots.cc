#include "bench/report/plots.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "base/format.h"
#include "bench/report/axis.h"
#include "bench/report/wording.h"

namespace hutch::bench {

// The colours are Okabe and Ito's, which stay distinct for the colour-blind.
const std::string_view kPlotStyle = R"(
figure { margin: 0 0 1.2em; break-inside: avoid }
figcaption { font-weight: 600 }
svg { display: block; width: 100%; overflow: visible; font-size: 12px }
text { fill: CanvasText; text-anchor: middle }
.row { display: grid; grid-template-columns: 16em 1fr 11em; column-gap: 1.5em; align-items: center }
.ratios .row { grid-template-columns: 21em 1fr 17em }
.row > :last-child { font-variant-numeric: tabular-nums }
small { display: block; opacity: .75 }
.grid { stroke: #8885 }
.mark { stroke: CanvasText; stroke-width: 1.5 }
.trend { stroke: currentColor; stroke-width: 2 }
circle, rect { fill: currentColor }
.sample { fill-opacity: .45 }
.key { white-space: nowrap; margin-right: 1em; font-size: 13px }
.charts { display: grid; grid-template-columns: repeat(auto-fill, minmax(18em, 1fr)); gap: 0 2em }
.chart { margin: 1.8em .5em 3em 3.4em }
.c0 { color: #0072b2 } .c1 { color: #e69f00 } .c2 { color: #009e73 } .c3 { color: #cc79a7 }
.c4 { color: #56b4e9 } .c5 { color: #d55e00 } .c6 { color: #999 }
@media (max-width: 52em) {
  .row, .ratios .row { grid-template-columns: 1fr auto; column-gap: .5em; font-size: 13px }
  .row > svg { grid-area: 2 / 1 / 3 / 3; width: calc(100% - 2em); margin: 0 1em }
}
)";

namespace {

constexpr size_t kColours = 7;

std::string plot_row(std::string_view label, std::string_view svg, std::string_view figure,
                     int height = 20) {
  return fmt::format("<div class=row><span>{}</span><svg height={}>{}</svg><span>{}</span></div>\n",
                     html_text(label), height, svg, html_text(figure));
}

std::string upright_line(std::string_view style, double percent) {
  return fmt::format(R"(<line class="{0}" x1="{1:.2f}%" x2="{1:.2f}%" y2="100%"/>)", style,
                     percent);
}

std::string grid_of(const Axis& axis) {
  std::string svg;
  for (const double tick : axis.ticks()) {
    svg += upright_line("grid", axis.percent(tick));
  }
  return svg;
}

std::string axis_row(const Axis& axis, std::string_view title) {
  std::string svg = R"(<line class="mark" x2="100%"/>)";
  for (const double tick : axis.ticks()) {
    svg += fmt::format(R"(<text x="{:.2f}%" y="14">{:g}</text>)", axis.percent(tick), tick);
  }
  return plot_row("", svg + fmt::format(R"(<text x="50%" y="28">{}</text>)", title), "", 32);
}

std::string figure_of(std::string_view caption, std::string_view body) {
  return fmt::format("<figure><figcaption>{}</figcaption>\n{}</figure>\n", html_text(caption),
                     body);
}

std::string colour_key(size_t colour, std::string_view label) {
  return fmt::format("<span class=key><span class=c{}>&#9632;</span> {}</span> ", colour % kColours,
                     html_text(label));
}

// The median, or the mean of too few samples for one.
std::pair<std::string_view, double> middle_of(const Samples& samples) {
  const std::optional<double> median = samples.percentile(50);
  return {median ? "p50" : "mean", median.value_or(samples.mean())};
}

// Covers every sample with this unit, in the unit that is shown.
Axis shared_axis(const Report& report, Unit unit) {
  std::vector<double> values;
  for (const Level& level : report.levels) {
    for (const Result& result : level.results) {
      for (const Series& series : result.measurements.all()) {
        if (series.metric.unit == unit) {
          std::ranges::transform(series.samples, std::back_inserter(values),
                                 [&](double sample) { return sample / display_unit(unit).size; });
        }
      }
    }
  }
  return Axis::logarithmic(values);
}

// Calls `visit(label, colour, series)` for each subject of the level that has the metric.
void for_each_series(const Level& level, const Metric& metric, const auto& visit) {
  for (size_t index = 0; index < level.results.size(); ++index) {
    const Result& result = level.results[index];
    if (const Series* const series = result.measurements.find(metric.name)) {
      visit(result.name + clients_suffix(level.clients), index % kColours, *series);
    }
  }
}

std::string samples_row(std::string_view label, size_t colour, const Series& series,
                        const Axis& axis) {
  const Unit unit = series.metric.unit;
  const auto percent = [&](double sample) {
    return axis.percent(sample / display_unit(unit).size);
  };
  std::string svg = grid_of(axis);
  for (size_t index = 0; index < series.samples.size(); ++index) {
    // At five heights, so that equal samples do not hide each other.
    svg += fmt::format(R"(<circle class="sample c{}" cx="{:.2f}%" cy="{}" r="3"/>)", colour,
                       percent(series.samples[index]), 6 + 2 * (index * 2 % 5));
  }
  const auto [name, middle] = middle_of(series);
  std::string figure = fmt::format("{} {}", name, format_sample(middle, unit));
  return plot_row(label, svg + upright_line("mark", percent(middle)), figure);
}

std::string phases_figure(const Level& level, const Metric& metric) {
  double most = 0;
  for_each_series(level, metric, [&](const auto&, size_t, const Series& series) {
    most = std::max(most, series.mean());
  });
  const Axis axis = Axis::from_zero_to(most);
  std::map<std::string, size_t> colours;
  std::string keys;
  std::string rows;
  for_each_series(level, metric, [&](const std::string& label, size_t, const Series& series) {
    std::string svg = grid_of(axis);
    double start = 0;
    for (const Samples& phase : series.phases) {
      const auto [entry, is_new] = colours.emplace(phase.metric.name, colours.size() % kColours);
      keys += is_new ? colour_key(entry->second, phase.metric.description) : "";
      svg += fmt::format(
          R"(<rect class="c{}" x="{:.2f}%" width="{:.2f}%" y="3" height="14"><title>{}: {}</title></rect>)",
          entry->second, axis.percent(start), axis.percent(phase.mean()),
          html_text(phase.metric.description), format_sample(phase.mean(), metric.unit));
      start += phase.mean();
    }
    rows += plot_row(label, svg, "mean " + format_sample(series.mean(), metric.unit));
  });
  return figure_of(metric.description,
                   fmt::format("<div>{}</div>{}{}", keys, rows, axis_row(axis, "ms")));
}

// The clients are on a logarithmic scale too, with room at both sides.
double clients_percent(const Report& report, uint32_t clients) {
  const auto [least, most] = std::ranges::minmax_element(report.levels, {}, &Level::clients);
  const auto octaves = [&](double count) { return std::log2(count / least->clients); };
  return 6 + 88 * octaves(clients) / octaves(most->clients);
}

std::string concurrency_frame(const Report& report, const Axis& axis) {
  std::string svg =
      R"(<line class="mark" y2="100%"/><line class="mark" x2="100%" y1="100%" y2="100%"/>)"
      R"(<text y="-12">ms, log scale</text><text x="50%" y="100%" dy="32">clients at once</text>)";
  for (const double tick : axis.ticks()) {
    svg += fmt::format(R"(<line class="grid" x2="100%" y1="{0:.2f}%" y2="{0:.2f}%"/>)"
                       R"(<text x="-6" y="{0:.2f}%" dy="4" style="text-anchor:end">{1:g}</text>)",
                       100 - axis.percent(tick), tick);
  }
  for (const Level& level : report.levels) {
    svg += fmt::format(R"(<text x="{:.2f}%" y="100%" dy="16">{}</text>)",
                       clients_percent(report, level.clients), level.clients);
  }
  return svg;
}

// A dot at each level's median, a bar over its range, and a line from dot to dot.
std::string concurrency_trend(const Report& report, size_t subject, const Metric& metric,
                              const Axis& axis) {
  const auto height = [&](double time) { return 100 - axis.percent(time); };
  std::string svg;
  std::string from;
  for (const Level& level : report.levels) {
    if (const Series* const series = level.results[subject].measurements.find(metric.name)) {
      const double x = clients_percent(report, level.clients);
      const double middle = middle_of(*series).second;
      svg += fmt::format(
          R"(<line class="trend" opacity=".4" x1="{0:.2f}%" x2="{0:.2f}%" y1="{1:.2f}%" y2="{2:.2f}%"/>)"
          R"(<circle cx="{0:.2f}%" cy="{3:.2f}%" r="4"><title>{4}</title></circle>)",
          x, height(series->min()), height(series->max()), height(middle),
          format_sample(middle, metric.unit));
      if (!from.empty()) {
        svg += fmt::format(R"(<line class="trend" {} x2="{:.2f}%" y2="{:.2f}%"/>)", from, x,
                           height(middle));
      }
      from = fmt::format(R"(x1="{:.2f}%" y1="{:.2f}%")", x, height(middle));
    }
  }
  return svg;
}

}  // namespace

std::string html_text(std::string_view text) {
  std::string html;
  for (const char letter : text) {
    const bool is_markup = std::string_view("&<>\"").find(letter) != std::string_view::npos;
    html += is_markup ? fmt::format("&#{};", int{letter}) : std::string(1, letter);
  }
  return html;
}

std::string plot_samples(const Report& report, Unit unit) {
  const Axis axis = shared_axis(report, unit);
  const std::string_view name = unit == Unit::kCount ? "count" : display_unit(unit).name;
  std::string html;
  for (const Series& own : report.levels.front().results.front().measurements.all()) {
    if (own.metric.unit != unit) {
      continue;
    }
    std::string rows;
    std::string counts;
    for (const Level& level : report.levels) {
      for_each_series(
          level, own.metric, [&](const auto& label, size_t colour, const Series& series) {
            rows += samples_row(label, colour, series, axis);
            if (!series.counts.empty()) {
              counts += fmt::format("<small>{}: {}</small>", html_text(level.results[colour].name),
                                    format_counts(series));
            }
          });
    }
    html += figure_of(own.metric.description,
                      rows + axis_row(axis, fmt::format("{}, log scale", name)) + counts);
  }
  return html;
}

std::string plot_phases(const Level& level) {
  std::string html;
  for (const Series& own : level.results.front().measurements.all()) {
    html += own.phases.empty() ? "" : phases_figure(level, own.metric);
  }
  return html;
}

std::string plot_concurrency(const Report& report) {
  if (report.levels.size() < 2) {
    return "";
  }
  const Axis axis = shared_axis(report, Unit::kMilliseconds);
  const std::vector<Result>& subjects = report.levels.back().results;
  std::string html;
  for (const Series& own : subjects.front().measurements.all()) {
    if (own.metric.unit != Unit::kMilliseconds) {
      continue;
    }
    std::string svg = concurrency_frame(report, axis);
    std::string keys;
    for (size_t index = 0; index < subjects.size(); ++index) {
      const std::string trend = concurrency_trend(report, index, own.metric, axis);
      svg += fmt::format(R"(<g class="c{}">{}</g>)", index % kColours, trend);
      keys += trend.empty() ? "" : colour_key(index, subjects[index].name);
    }
    html += figure_of(own.metric.description,
                      fmt::format("<div class=chart><svg height=200>{}</svg></div>{}", svg, keys));
  }
  return html.empty() ? "" : fmt::format("<div class=charts>{}</div>\n", html);
}

std::string plot_ratios(const std::vector<RatioSet>& sets) {
  std::vector<double> ends{0.5, 2};
  for (const RatioSet& set : sets) {
    for (const Ratio& ratio : set.ratios) {
      ends.insert(ends.end(), {ratio.estimate.low, ratio.estimate.high});
    }
  }
  const Axis axis = Axis::logarithmic(ends);
  std::string html;
  for (const RatioSet& set : sets) {
    std::string rows;
    for (const Ratio& ratio : set.ratios) {
      const bool differs = ratio.verdict == Verdict::kLower || ratio.verdict == Verdict::kHigher;
      const std::string interval = fmt::format(
          R"(<g class="c{}"><line class="trend" x1="{:.2f}%" x2="{:.2f}%" y1="10" y2="10"/>)"
          R"(<circle cx="{:.2f}%" cy="10" r="4"><title>{} / {}</title></circle></g>)",
          differs ? 0 : kColours - 1, axis.percent(ratio.estimate.low),
          axis.percent(ratio.estimate.high), axis.percent(ratio.estimate.value),
          format_sample(ratio.numerator, ratio.unit), format_sample(ratio.denominator, ratio.unit));
      rows += plot_row(
          ratio.description, grid_of(axis) + upright_line("mark", axis.percent(1)) + interval,
          fmt::format("{} {}", format_estimate(ratio.estimate), verdict_name(ratio.verdict)));
    }
    html += rows.empty() ? "" : figure_of(set.title, rows + axis_row(axis, "ratio, log scale"));
  }
  return html.empty() ? "" : fmt::format("<div class=ratios>{}</div>\n", html);
}

}  // namespace hutch::bench
