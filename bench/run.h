#pragma once

#include <functional>
#include <string>
#include <vector>

#include "bench/scenarios.h"

namespace hutch::bench {

struct Plan {
  std::vector<Scenario> scenarios;
  int rounds = 20;
  // How many clients run each scenario at the same time.
  int concurrency = 1;
};

// The scenarios with these names, or with none the usual ones. A name may be a list with commas.
std::vector<Scenario> choose_scenarios(const std::vector<std::string>& names);

// Is told what comes next, with rounds counted from 1. What it throws ends the run.
using Progress = std::function<void(int round, std::string_view scenario)>;

// Each round goes through all the scenarios, so that a host that drifts affects them all alike.
Measurements run(Subject& subject, const Plan& plan, const Progress& progress);

}  // namespace hutch::bench
