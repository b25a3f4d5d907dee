#pragma once

#include <exception>
#include <functional>
#include <string>
#include <vector>

#include "bench/trial.h"

namespace hutch::bench {

struct Scenario {
  enum class Runs { kByDefault, kWhenNamed, kOnceWhenNamed };

  std::string_view name;
  void (*run)(Trial& trial);
  Runs runs = Runs::kByDefault;
};

// The scenarios with these names, or with none the usual ones. A name may be a list with commas.
std::vector<Scenario> choose_scenarios(const std::vector<std::string>& names);

using Subjects = std::vector<std::unique_ptr<Subject>>;

struct Result {
  Traits subject;
  Measurements measurements;
};

// Is told what comes next, with rounds counted from 1. What it throws ends the run.
using Progress = std::function<void(uint32_t round, std::string_view step)>;

// A run can take hours, so one that fails or is interrupted still gives what it has measured.
struct Outcome {
  std::vector<Result> results;
  // Those that were finished.
  uint32_t rounds = 0;
  std::exception_ptr failure;
};

// Each round puts every subject through every scenario in turn, so that a host that drifts affects
// them all alike.
Outcome run(const Subjects& subjects, const std::vector<Scenario>& scenarios, const Sizes& sizes,
            const Progress& progress);

}  // namespace hutch::bench
