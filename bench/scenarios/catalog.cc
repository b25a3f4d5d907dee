#include "bench/scenarios/catalog.h"

#include <algorithm>
#include <array>

#include "base/fail.h"
#include "base/text.h"
#include "bench/scenarios/scenarios.h"

namespace hutch::bench {
namespace {

using enum Step::Kind;

constexpr auto kScenarios = std::to_array<Scenario>({
    {"boot", cold_boot},
    {"create", create, kTimed, "create_true create_python create_unwarmed"},
    {"spare", create_from_spare},
    {"exec", warm_exec, kTimed, "exec_true exec_python"},
    {"memory", idle_memory, kUntimed},
    {"counts", count_events, kUntimed},
    {"pause", pause_and_wake, kTimed, "wake pause_unchanged"},
    {"cold", wake_from_disk},
    {"fork", fork_copies, kTimed, "fork_1 fork_10"},
    {"files", file_throughput},
    {"disk", disk_throughput},
    {"network", network_throughput},
    {"unplugged", create_unplugged},
    {.name = "launch",
     .run = launch_job,
     .parts = "launch_true launch_python launch_memory",
     .is_default = false},
    {.name = "folder", .run = copy_folder, .is_default = false},
    {.name = "interpreter", .run = first_cell, .is_default = false},
    {.name = "e2b", .run = create_through_e2b, .is_default = false},
    {.name = "stall", .run = fork_stall, .is_default = false},
    {.name = "used", .run = used_sandbox, .parts = "used_fork used_wake", .is_default = false},
    {.name = "storage", .run = stored_bytes, .kind = kUntimed, .is_default = false},
    {.name = "cycles", .run = wake_after_cycles, .is_default = false},
    {.name = "rest", .run = used_sandbox_at_rest, .kind = kOnce, .is_default = false},
    {.name = "crowd", .run = density, .kind = kOnce, .is_default = false},
    {.name = "fleet", .run = large_fleet, .kind = kOnce, .is_default = false},
    {.name = "connections", .run = many_connections, .kind = kOnce, .is_default = false},
    {.name = "flood", .run = flooded_api, .kind = kOnce, .is_default = false},
    {.name = "soak", .run = soak, .kind = kOnce, .is_default = false},
    {.name = "images", .run = pulled_images, .kind = kOnce, .is_default = false},
});

[[noreturn]] void refuse_scenario(std::string_view name) {
  std::vector<std::string> known;
  for (const Scenario& scenario : kScenarios) {
    const std::string parts = join(split(scenario.parts, ' '), ", ");
    known.push_back(std::string(scenario.name) + (parts.empty() ? "" : " (" + parts + ")"));
  }
  fail(ErrorCode::kInvalidArgument, "there is no scenario {}. Choose from: {}, all", quote(name),
       join(known, ", "));
}

}  // namespace

Selection choose_scenarios(const std::vector<std::string>& names) {
  std::set<std::string> wanted;
  for (const std::string& list : names) {
    for (const std::string_view name : split(list, ',')) {
      wanted.insert(to_lower(name));
    }
  }
  const bool usual = wanted.empty();
  const auto take = [&](std::string_view name) { return wanted.erase(std::string(name)) > 0; };
  const bool all = take("all");
  Selection selection;
  for (const Scenario& scenario : kScenarios) {
    const bool is_whole = take(scenario.name) || all || (usual && scenario.is_default);
    bool is_chosen = is_whole;
    for (const std::string_view part : split(scenario.parts, ' ')) {
      if (take(part)) {
        is_chosen = true;
      } else if (!is_whole) {
        selection.left_out.emplace(part);
      }
    }
    if (is_chosen) {
      selection.scenarios.push_back(scenario);
    }
  }
  if (!wanted.empty()) {
    refuse_scenario(*wanted.begin());
  }
  return selection;
}

Entrant enter(Subject& subject, const Workload& workload, std::vector<Scenario> scenarios,
              std::vector<Scenario> excused) {
  const auto make_steps = [&subject, &workload, scenarios = std::move(scenarios),
                           excused = std::move(excused)](Recorder& recorder) {
    const auto trial = std::make_shared<Trial>(subject, workload, recorder);
    std::vector<Step> steps;
    for (const Scenario& scenario : scenarios) {
      steps.push_back({.name = scenario.name, .kind = scenario.kind});
      if (std::ranges::count(excused, scenario.name, &Scenario::name) == 0) {
        steps.back().run = [trial, run = scenario.run] { run(*trial); };
      }
    }
    return steps;
  };
  const Traits& traits = subject.traits();
  return {traits.name, traits.version, traits.is_inspectable, make_steps};
}

}  // namespace hutch::bench
