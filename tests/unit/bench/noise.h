#pragma once

#include <cmath>
#include <random>
#include <vector>

namespace hutch::bench {

// Seeded factors with a median of 1, which are skewed as times are.
class Noise {
 public:
  // Log-logistic, since the standard library's distributions differ from one library to the next.
  double next(double spread = 0.1) {
    const double uniform = (static_cast<double>(random_()) + 0.5) / 0x1p32;
    return std::pow(uniform / (1 - uniform), spread);
  }

  std::vector<double> samples(size_t count, double median) {
    std::vector<double> samples(count);
    for (double& sample : samples) {
      sample = median * next();
    }
    return samples;
  }

 private:
  std::mt19937 random_{7};
};

}  // namespace hutch::bench
