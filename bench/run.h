#pragma once

#include <exception>
#include <functional>
#include <string>
#include <vector>

#include "bench/trial.h"

namespace hutch::bench {

// One of the experiments that `hutch bench --only` names.
struct Scenario {
  enum class Runs { kByDefault, kWhenNamed, kOnceWhenNamed };

  std::string_view name;
  void (*run)(Trial& trial);
  Runs runs = Runs::kByDefault;
};

// The scenarios with these names, or the default ones if `names` is empty. Each string may hold
// several names, separated by commas.
std::vector<Scenario> choose_scenarios(const std::vector<std::string>& names);

using Subjects = std::vector<std::unique_ptr<Subject>>;

struct Result {
  Traits subject;
  Measurements measurements;
};

// Called before each step, with rounds counted from 1. It may throw to end the run.
using Progress = std::function<void(uint32_t round, std::string_view step)>;

// A run can take hours, so one that fails or is interrupted still gives what it has measured.
struct Outcome {
  std::vector<Result> results;
  // How many rounds were finished.
  uint32_t rounds = 0;
  std::exception_ptr failure;
};

// Each round puts every subject through every scenario in turn, so that drift in the host's speed
// affects all subjects alike.
Outcome run(const Subjects& subjects, const std::vector<Scenario>& scenarios, const Sizes& sizes,
            const Progress& progress);

}  // namespace hutch::bench
