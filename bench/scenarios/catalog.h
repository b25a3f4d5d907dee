#pragma once

#include "bench/run.h"
#include "bench/trial.h"

namespace hutch::bench {

// One of the experiments that `hutch bench --only` names.
struct Scenario {
  std::string_view name;
  void (*run)(Trial& trial);
  Step::Kind kind = Step::Kind::kTimed;
  // The parts that can be named alone, separated by spaces.
  std::string_view parts;
  bool is_default = true;
};

struct Selection {
  std::vector<Scenario> scenarios;
  // See Workload::left_out.
  std::set<std::string, std::less<>> left_out;
};

// The scenarios and parts with these names, or the default scenarios if `names` is empty. Each
// string may hold several names, separated by commas.
Selection choose_scenarios(const std::vector<std::string>& names);

// Enters `subject` in a run of `scenarios`, of which it sits out those in `excused`. The subject
// and the workload must outlive the run.
Entrant enter(Subject& subject, const Workload& workload, std::vector<Scenario> scenarios,
              std::vector<Scenario> excused = {});

}  // namespace hutch::bench
