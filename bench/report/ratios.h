#pragma once

#include <optional>

#include "bench/run.h"

namespace hutch::bench {

// The ratio of two figures from one run. Ratios mean something even on an emulated host, where
// times do not.
struct Ratio {
  // Its key in the JSON report, such as "create_python/qemu".
  std::string name;
  std::string description;
  double value = 0;
  // What Hutch aims for, such as "at most 0.7".
  std::string target;
  std::optional<bool> is_met;
};

std::vector<Ratio> ratios_of(const std::vector<Result>& results);

}  // namespace hutch::bench
