#pragma once

#include <string>

#include "bench/run.h"
#include "http/json.h"

namespace hutch::bench {

// All that a run measured, and all that it takes to repeat the run.
struct Report {
  // An object, whose members are at the top of the JSON report too.
  http::Json setting;
  uint32_t rounds = 0;
  // Never empty. In each, Hutch's result comes first, and then the peers'.
  std::vector<Level> levels;
  // See Outcome::reference.
  std::vector<double> reference;
};

// Includes every sample.
http::Json to_json(const Report& report);
// Reads what to_json() wrote, in this version or in 0.1.0, less the phases and counts. Throws
// kMalformedData or kInvalidArgument for anything else.
Report parse_report(std::string_view text);

std::string to_table(const Report& report);
// One page that needs no other file, with every sample plotted.
std::string to_html(const Report& report);
// Every timed step and its phases, in Chrome's trace event format, which Perfetto opens.
http::Json to_trace(const Report& report);

}  // namespace hutch::bench
