#include "bench/scenarios/scenarios.h"

namespace hutch::bench {
namespace {

// The floor for an exec: the same spawn and wait, with no service, monitor or agent around it.
double spawn_milliseconds(Guest& guest, const Probe& probe) {
  std::vector<std::string> argv{"python3", "-c", R"(
import os, sys, time
for _ in range(2):
    quiet = [(os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)]
    start = time.perf_counter_ns()
    child = os.posix_spawnp(sys.argv[1], sys.argv[1:], os.environ, file_actions=quiet)
    assert os.waitpid(child, 0)[1] == 0
    elapsed = time.perf_counter_ns() - start
print(elapsed))"};
  argv.insert(argv.end(), probe.argv.begin(), probe.argv.end());
  return parse_figure(guest.run(argv)) / 1e6;
}

}  // namespace

std::vector<std::pair<std::string, Probe>> probes_for(Trial& trial, const std::string& prefix) {
  if (!trial.workload().command.empty()) {
    return {{"command", trial.probe()}};
  }
  std::vector<std::pair<std::string, Probe>> probes;
  if (trial.wants(prefix + "true")) {
    probes.emplace_back("true", trial.probe());
  }
  if (trial.wants(prefix + "python") && trial.has("python3")) {
    probes.emplace_back("python", python_probe());
  }
  return probes;
}

void cold_boot(Trial& trial) {
  trial.time_start(duration("boot", "cold boot"), Start::kBoot, trial.probe());
}

void create(Trial& trial) {
  for (const auto& [word, probe] : probes_for(trial, "create_")) {
    trial.time_start(duration("create_" + word, "create"), Start::kRestore, probe);
  }
  // The default image's warm-up does not run Perl, so none of it is in the template's memory.
  if (trial.workload().command.empty() && trial.wants("create_unwarmed") && trial.has("perl")) {
    trial.time_start(duration("create_unwarmed", "create"), Start::kRestore,
                     {"Perl, never warmed", {"perl", "-e", "print 6 * 7"}, "42"});
  }
}

void create_from_spare(Trial& trial) {
  if (!trial.traits().is_service) {
    return;
  }
  for (const auto& [word, probe] : probes_for(trial, "spare_")) {
    trial.time_start(duration("spare_" + word, "a spare"), Start::kSpare, probe);
  }
  // Wait for the service to replace the spare, so that it does not do so during another scenario.
  trial.subject().prepare(Start::kSpare);
}

void warm_exec(Trial& trial) {
  for (const std::pair<std::string, Probe>& entry : probes_for(trial, "exec_")) {
    const std::string& word = entry.first;
    const Probe& probe = entry.second;
    Guest& guest = trial.kept_guest("warm");
    run_probe(guest, probe);
    trial.recorder().time(duration("exec_" + word, "warm exec of " + probe.label),
                          [&] { run_probe(guest, probe); });
    if (trial.workload().command.empty() && trial.traits().is_service && trial.has("python3")) {
      trial.record(duration("spawn_" + word, probe.label + ", timed in the guest"),
                   spawn_milliseconds(guest, probe));
    }
  }
}

}  // namespace hutch::bench
