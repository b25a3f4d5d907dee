#pragma once

#include <array>

#include "bench/report/ratios.h"
#include "bench/report/report.h"

// What the report's formats say in the same words.

namespace hutch::bench {

inline constexpr std::array kPercentiles{50, 95, 99};
// Indexed by Unit.
inline constexpr std::array<std::string_view, 5> kUnitNames{"ms", "bytes", "bytes/s", "count", "%"};

// The unit that people are shown, and how many of a sample's own units make one.
struct DisplayUnit {
  std::string_view name;
  double size = 1;
};
DisplayUnit display_unit(Unit unit);

std::string format_sample(double sample, Unit unit);
// Such as "0.52 [0.48, 0.57]".
std::string format_estimate(const Estimate& estimate);
std::string_view verdict_name(Verdict verdict);
// Such as "1130 VM exits, 362 page faults, 2487 system calls". These are means.
std::string format_counts(const Series& series);
// A string as it is, and any other value as JSON.
std::string format_setting(const http::Json& value);
// Such as ", 4 clients", or nothing for one client.
std::string clients_suffix(uint32_t clients);

// What was measured, when, where and how, in a few lines.
std::vector<std::string> describe(const Report& report);
// How to read the ratios, or why there are none.
std::string explain_ratios(uint32_t rounds);

}  // namespace hutch::bench
