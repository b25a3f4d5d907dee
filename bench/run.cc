#include "bench/run.h"

#include <fmt/format.h>

#include <deque>
#include <future>
#include <set>

#include "base/fail.h"
#include "base/text.h"

namespace hutch::bench {
namespace {

void run_together(const Scenario& scenario, std::deque<Trial>& trials) {
  std::vector<std::future<void>> clients;
  clients.reserve(trials.size());
  for (Trial& trial : trials) {
    clients.push_back(std::async(std::launch::async, scenario.run_round, std::ref(trial)));
  }
  for (std::future<void>& client : clients) {
    client.get();
  }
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
  for (const Scenario& scenario : all_scenarios()) {
    known.push_back(scenario.name);
    if (wanted.erase(std::string(scenario.name)) > 0 || all || (usual && scenario.by_default)) {
      chosen.push_back(scenario);
    }
  }
  if (!wanted.empty()) {
    fail(ErrorCode::kInvalidArgument, "there is no scenario {}. Choose from: {}, all",
         quote(*wanted.begin()), fmt::join(known, ", "));
  }
  return chosen;
}

Measurements run(Subject& subject, const Plan& plan, const Progress& progress) {
  std::deque<Trial> trials;
  for (int client = 0; client < plan.concurrency; ++client) {
    trials.emplace_back(subject);
  }
  for (int round = 1; round <= plan.rounds; ++round) {
    for (const Scenario& scenario : plan.scenarios) {
      progress(round, scenario.name);
      run_together(scenario, trials);
    }
  }
  Measurements total;
  for (const Trial& trial : trials) {
    total.add(trial.measurements());
  }
  return total;
}

}  // namespace hutch::bench
