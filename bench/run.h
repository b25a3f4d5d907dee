#pragma once

#include <exception>
#include <functional>
#include <string>
#include <vector>

#include "bench/recorder.h"

namespace hutch::bench {

// One client's part in one scenario.
struct Step {
  enum class Kind {
    // Takes a sample in each round, and is run in the counting rounds too.
    kTimed,
    // Takes a sample in each round, of something that is not a time.
    kUntimed,
    // Takes all its samples in one call after the last round, with one client.
    kOnce,
  };

  std::string_view name;
  Kind kind = Kind::kTimed;
  // Empty if the subject sits this scenario out.
  std::function<void()> run;
};

// One of the things that a run compares, such as a service or another monitor.
struct Entrant {
  // Its key in the JSON report.
  std::string name;
  std::string version;
  // Whether it runs on this kernel, whose counts of events then cover it.
  bool is_local = false;
  // Makes the steps of one more client. Every entrant of a run gives the same list of scenarios.
  std::function<std::vector<Step>(Recorder& recorder)> make_steps;
};

struct Schedule {
  uint32_t rounds = 20;
  // Rounds after the timed ones, in which one client's steps are counted.
  uint32_t count_rounds = 2;
  // How many clients run each step at the same time. Each round goes through all these levels.
  std::vector<uint32_t> concurrency{1};
};

struct Result {
  std::string name;
  std::string version;
  Measurements measurements;
  std::vector<Span> spans;
};

// What was measured with one number of clients.
struct Level {
  uint32_t clients = 1;
  // In the order of the entrants.
  std::vector<Result> results;
};

// Is told what the run does next, and how far it is, from 0 to 1. It may throw to end the run. Any
// of the run's threads may call it.
using Progress = std::function<void(double done, std::string_view step)>;

// A run can take hours, so one that fails or is interrupted still gives what it has measured.
struct Outcome {
  std::vector<Level> levels;
  // How many timed rounds were finished.
  uint32_t rounds = 0;
  // For each round, the milliseconds of time_reference_work().
  std::vector<double> reference;
  std::exception_ptr failure;
};

// Each round puts every entrant through every scenario in turn, so that drift in the host's speed
// affects all entrants alike.
Outcome run(const std::vector<Entrant>& entrants, const Schedule& schedule,
            const Progress& progress);

}  // namespace hutch::bench
