#pragma once

#include <span>
#include <string_view>

#include "bench/trial.h"

namespace hutch::bench {

struct Scenario {
  std::string_view name;
  // Takes one sample of each of its metrics. It leaves out those whose program the image lacks.
  void (*run_round)(Trial& trial);
  bool by_default = true;
};

std::span<const Scenario> all_scenarios();

}  // namespace hutch::bench
