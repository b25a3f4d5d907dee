#include "bench/scenarios/scenarios.h"

namespace hutch::bench {
namespace {

// The default image's warm-up does not run Perl, so none of it is in the template's memory.
Probe perl_probe() {
  return {{"perl", "-e", "print 6 * 7"}, "42"};
}

void record_phases(Trial& trial, Guest& guest, Clock::duration until_ready, Clock::duration total) {
  const auto record = [&](std::string_view name, std::string_view what, Clock::duration time) {
    trial.record(duration(name, what), std::chrono::duration<double, std::milli>(time).count());
  };
  const auto [launch, restore, prepare] = guest.footprint().start;
  record("phase_launch", "  starting the monitor", launch);
  record("phase_restore", "  restoring the machine", restore);
  record("phase_prepare", "  the agent's first answer", prepare);
  record("phase_owner", "  the rest of the create", until_ready - launch - restore - prepare);
  record("phase_command", "  the command", total - until_ready);
}

void time_phases(Trial& trial, const Metric& metric, const Probe& probe) {
  const Subject::Starter start = trial.subject().prepare(Start::kRestore);
  std::unique_ptr<Guest> guest;
  Clock::duration until_ready{};
  Clock::duration total{};
  trial.time(metric, [&] {
    const Clock::time_point began = Clock::now();
    guest = start();
    until_ready = Clock::now() - began;
    run_probe(*guest, probe);
    total = Clock::now() - began;
  });
  // Only the administrator may read a footprint, which holds the phases.
  if (trial.subject().traits().is_inspectable) {
    record_phases(trial, *guest, until_ready, total);
  }
}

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

void time_exec(Trial& trial, const Metric& outside, const Metric& inside, const Probe& probe) {
  if (trial.has(probe.argv.front())) {
    Guest& guest = trial.kept_guest("warm");
    run_probe(guest, probe);
    trial.time(outside, [&] { run_probe(guest, probe); });
    if (trial.has("python3")) {
      trial.record(inside, spawn_milliseconds(guest, probe));
    }
  }
}

}  // namespace

void cold_boot(Trial& trial) {
  trial.time_start(duration("boot", "cold boot to `true`"), Start::kBoot, true_probe());
}

void create(Trial& trial) {
  trial.time_start(duration("create_true", "create to `true`"), Start::kRestore, true_probe());
  if (trial.has("python3")) {
    time_phases(trial, duration("create_python", "create to Python"), python_probe());
  }
  trial.time_start(duration("create_unwarmed", "create to Perl, never warmed"), Start::kRestore,
                   perl_probe());
}

void create_from_spare(Trial& trial) {
  if (trial.subject().traits().is_service) {
    trial.time_start(duration("spare_true", "a spare to `true`"), Start::kSpare, true_probe());
    trial.time_start(duration("spare_python", "a spare to Python"), Start::kSpare, python_probe());
    // Wait for the service to replace the spare, so that it does not do so during another scenario.
    trial.subject().prepare(Start::kSpare);
  }
}

void warm_exec(Trial& trial) {
  time_exec(trial, duration("exec_true", "warm exec of `true`"),
            duration("spawn_true", "`true`, timed in the guest"), true_probe());
  time_exec(trial, duration("exec_python", "warm exec of Python"),
            duration("spawn_python", "Python, timed in the guest"), python_probe());
}

}  // namespace hutch::bench
