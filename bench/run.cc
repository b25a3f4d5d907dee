#include "bench/run.h"

#include <deque>
#include <future>
#include <set>

#include "base/fail.h"
#include "base/text.h"
#include "bench/scenarios/scenarios.h"

namespace hutch::bench {
namespace {

using enum Scenario::Runs;

constexpr auto kScenarios = std::to_array<Scenario>({
    {"boot", cold_boot},
    {"create", create},
    {"spare", create_from_spare},
    {"exec", warm_exec},
    {"memory", idle_memory},
    {"counts", count_events},
    {"pause", pause_and_wake},
    {"cold", wake_from_disk},
    {"fork", fork_copies},
    {"files", file_throughput},
    {"disk", disk_throughput},
    {"network", network_throughput},
    {"unplugged", create_unplugged},
    {"cycles", wake_after_cycles, kWhenNamed},
    {"crowd", density, kOnceWhenNamed},
});

void run_together(const Scenario& scenario, std::deque<Trial>& trials) {
  std::vector<std::future<void>> clients;
  clients.reserve(trials.size());
  for (Trial& trial : trials) {
    clients.push_back(std::async(std::launch::async, scenario.run, std::ref(trial)));
  }
  for (std::future<void>& client : clients) {
    client.get();
  }
}

// For each subject, a trial for each client.
using Trials = std::vector<std::deque<Trial>>;

void run_round(uint32_t round, const std::vector<Scenario>& scenarios, Trials& trials,
               const Progress& progress) {
  for (const Scenario& scenario : scenarios) {
    for (std::deque<Trial>& clients : trials) {
      Trial& first = clients.front();
      progress(round, fmt::format("{}, {}", scenario.name, first.subject().traits().name));
      if (scenario.runs != kOnceWhenNamed) {
        run_together(scenario, clients);
      } else if (round == first.sizes().rounds) {
        scenario.run(first);
      }
    }
  }
}

std::vector<Result> results_of(Trials& trials) {
  std::vector<Result> results;
  for (std::deque<Trial>& clients : trials) {
    results.push_back({.subject = clients.front().subject().traits()});
    for (const Trial& client : clients) {
      results.back().measurements.add(client.measurements());
    }
  }
  return results;
}

}  // namespace

std::vector<Scenario> choose_scenarios(const std::vector<std::string>& names) {
  std::set<std::string> wanted;
  for (const std::string& list : names) {
    for (const std::string_view name : split(list, ',')) {
      wanted.insert(to_lower(name));
    }
  }
  const bool usual = wanted.empty();
  const bool all = wanted.erase("all") > 0;
  std::vector<Scenario> chosen;
  std::vector<std::string_view> known;
  for (const Scenario& scenario : kScenarios) {
    known.push_back(scenario.name);
    if (wanted.erase(std::string(scenario.name)) > 0 || all ||
        (usual && scenario.runs == kByDefault)) {
      chosen.push_back(scenario);
    }
  }
  if (!wanted.empty()) {
    fail(ErrorCode::kInvalidArgument, "there is no scenario {}. Choose from: {}, all",
         quote(*wanted.begin()), join(known, ", "));
  }
  return chosen;
}

Outcome run(const Subjects& subjects, const std::vector<Scenario>& scenarios, const Sizes& sizes,
            const Progress& progress) {
  Trials trials(subjects.size());
  for (size_t index = 0; index < subjects.size(); ++index) {
    while (trials[index].size() < sizes.concurrency) {
      trials[index].emplace_back(*subjects[index], sizes);
    }
  }
  Outcome outcome;
  try {
    while (outcome.rounds < sizes.rounds) {
      run_round(outcome.rounds + 1, scenarios, trials, progress);
      ++outcome.rounds;
    }
  } catch (...) {
    outcome.failure = std::current_exception();
  }
  outcome.results = results_of(trials);
  return outcome;
}

}  // namespace hutch::bench
