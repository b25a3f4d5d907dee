#pragma once

#include <string>

#include "bench/run.h"
#include "http/json.h"

namespace hutch::bench {

struct Report {
  // From ServiceSubject::describe().
  http::Json setting;
  Plan plan;
  Measurements measurements;

  // With every sample.
  http::Json to_json() const;
  std::string to_table() const;
};

}  // namespace hutch::bench
