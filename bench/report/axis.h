#pragma once

#include <string>
#include <vector>

namespace hutch::bench {

// The scale of a plot. Both of its ends are ticks, at round numbers.
class Axis {
 public:
  // Covers those of the values that are positive.
  static Axis logarithmic(const std::vector<double>& values);
  static Axis from_zero_to(double most);

  // From 0 to 100. A value beyond an end is put at that end.
  double percent(double value) const;
  const std::vector<double>& ticks() const { return ticks_; }

 private:
  Axis(bool is_logarithmic, std::vector<double> ticks)
      : is_logarithmic_(is_logarithmic), ticks_(std::move(ticks)) {}

  bool is_logarithmic_;
  std::vector<double> ticks_;
};

}  // namespace hutch::bench
