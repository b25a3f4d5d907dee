#pragma once

#include "bench/report/ratios.h"
#include "bench/report/report.h"

namespace hutch::bench {

// A second report, B, against a first, A.
struct Comparison {
  // From describe().
  std::vector<std::string> first;
  std::vector<std::string> second;
  // Where the settings or the hosts differ, and what could not be compared.
  std::vector<std::string> warnings;
  // B over A, for each metric that a subject has in both, with the same number of clients.
  RatioSet ratios;
  // The fewer of the two reports' rounds.
  uint32_t rounds = 0;
};

// `least_drift` is the factor, at least 1, that any two runs are taken to differ by. Throws if the
// reports have no metric in common.
Comparison compare(const Report& first, const Report& second, double least_drift);

http::Json to_json(const Comparison& comparison);
std::string to_table(const Comparison& comparison);
std::string to_html(const Comparison& comparison);

}  // namespace hutch::bench
