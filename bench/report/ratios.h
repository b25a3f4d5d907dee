#pragma once

#include "bench/run.h"
#include "bench/statistics.h"

namespace hutch::bench {

// The ratio of two figures. Ratios mean something even on an emulated host, where times do not.
struct Ratio {
  // Its key in the JSON report, such as "create_python/qemu".
  std::string name;
  std::string description;
  Unit unit = Unit::kCount;
  // The two medians.
  double numerator = 0;
  double denominator = 0;
  Estimate estimate;
  Verdict verdict = Verdict::kNoDifference;
};

// Ratios that are read together, and so are judged together.
struct RatioSet {
  std::string title;
  std::vector<Ratio> ratios;

  // Does nothing without an estimate. The unit is the numerator's.
  void add(std::string name, std::string description, const Samples& numerator,
           const Samples& denominator, const std::optional<Estimate>& estimate);
  void give_verdicts();
};

// One set for Hutch's metrics over each other, and one for Hutch over each peer. None is empty.
std::vector<RatioSet> ratios_of(const Level& level, uint32_t rounds);

}  // namespace hutch::bench
