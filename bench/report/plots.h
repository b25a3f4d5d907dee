#pragma once

#include "bench/report/ratios.h"
#include "bench/report/report.h"

// The HTML report's plots. Their SVG is laid out in percent, so they fit any width while their text
// keeps its size.

namespace hutch::bench {

// The style sheet that the plots need.
extern const std::string_view kPlotStyle;

// Escapes text for an element or a quoted attribute.
std::string html_text(std::string_view text);

// Each of these returns a run of <figure> elements, or nothing if it has nothing to show.

// Every sample of the metrics with this unit, on one scale.
std::string plot_samples(const Report& report, Unit unit);
// The mean of each phase, as a stacked bar for each subject.
std::string plot_phases(const Level& level);
// Each time against the number of clients, on one scale.
std::string plot_concurrency(const Report& report);
// Each ratio with its interval, on one scale.
std::string plot_ratios(const std::vector<RatioSet>& sets);

}  // namespace hutch::bench
