#include "bench/report/axis.h"

#include <algorithm>
#include <array>
#include <cmath>

namespace hutch::bench {
namespace {

// More labels than this collide on a phone.
constexpr size_t kMaxTicks = 7;

// The series 1, 2, 5, 10, 20 and so on, which has 1 at index 0.
double round_number(int index) {
  const int decade = static_cast<int>(std::floor(index / 3.0));
  return std::array{1, 2, 5}.at(index - 3 * decade) * std::pow(10.0, decade);
}

// Every `stride`th round number, from the last that is at most `least`.
std::vector<double> ticks_between(double least, double most, int stride) {
  int index = 3 * static_cast<int>(std::floor(std::log10(least)));
  while (round_number(index + stride) <= least) {
    index += stride;
  }
  std::vector<double> ticks{round_number(index)};
  while (ticks.size() < 2 || ticks.back() < most) {
    ticks.push_back(round_number(index += stride));
  }
  return ticks;
}

}  // namespace

Axis Axis::logarithmic(const std::vector<double>& values) {
  std::vector<double> positive;
  std::ranges::copy_if(values, std::back_inserter(positive),
                       [](double value) { return value > 0; });
  if (positive.empty()) {
    positive.push_back(1);
  }
  const auto [least, most] = std::ranges::minmax(positive);
  std::vector<double> ticks = ticks_between(least, most, 1);
  for (int stride = 3; ticks.size() > kMaxTicks; stride += 3) {
    ticks = ticks_between(least, most, stride);
  }
  return {true, std::move(ticks)};
}

Axis Axis::from_zero_to(double most) {
  const double step = logarithmic({most / (kMaxTicks - 1)}).ticks().back();
  std::vector<double> ticks{0, step};
  while (ticks.back() < most) {
    ticks.push_back(step * static_cast<double>(ticks.size()));
  }
  return {false, std::move(ticks)};
}

double Axis::percent(double value) const {
  const double least = ticks_.front();
  const double most = ticks_.back();
  value = std::clamp(value, least, most);
  return 100 * (is_logarithmic_ ? std::log(value / least) / std::log(most / least) : value / most);
}

}  // namespace hutch::bench
