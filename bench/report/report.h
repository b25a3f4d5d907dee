#pragma once

#include <array>
#include <string>

#include "bench/run.h"
#include "http/json.h"

namespace hutch::bench {

// All that a run measured, ready to print in one of three formats.
struct Report {
  // From ServiceSubject::setting().
  http::Json setting;
  Sizes sizes;
  // Hutch's result comes first, and then the peers'.
  std::vector<Result> results;
};

// Includes every sample.
http::Json to_json(const Report& report);
std::string to_table(const Report& report);
// One page that needs no other file, with every sample plotted.
std::string to_html(const Report& report);

// Shared by the three formats.

inline constexpr std::array kPercentiles{50, 95, 99};

// What was measured, and where, in a few lines.
std::vector<std::string> describe(const Report& report);
std::string format_sample(double sample, Unit unit);

}  // namespace hutch::bench
