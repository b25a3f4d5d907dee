#include <thread>

#include "bench/host_costs.h"
#include "bench/scenarios/scenarios.h"

namespace hutch::bench {
namespace {

// An idle guest wakes about once a minute, to reseed its random number generator. A shorter
// measurement could miss that.
constexpr auto kIdleTime = std::chrono::minutes(1);

void time_creates(Trial& trial, const Metric& metric) {
  for (uint32_t round = 0; round < trial.workload().rounds; ++round) {
    trial.recorder().check_in();
    trial.time_start(metric, Start::kRestore, trial.probe());
  }
}

void measure_idle_guests(Trial& trial, const Guests& guests, uint64_t table_bytes) {
  std::vector<std::chrono::nanoseconds> before;
  before.reserve(guests.size());
  for (const std::unique_ptr<Guest>& guest : guests) {
    before.push_back(cpu_time_of(guest->footprint().monitor_pid));
  }
  std::this_thread::sleep_for(kIdleTime);
  for (size_t index = 0; index < guests.size(); ++index) {
    const SandboxFootprint footprint = guests[index]->footprint();
    const std::chrono::duration<double> used = cpu_time_of(footprint.monitor_pid) - before[index];
    const uint64_t memory = footprint.private_memory + table_bytes / guests.size();
    trial.record(size("crowd_memory", "private memory of each in a crowd"),
                 static_cast<double>(memory));
    trial.record({"crowd_cpu", Unit::kPercent, "use of a CPU by each in a crowd"},
                 100 * (used / kIdleTime));
  }
}

}  // namespace

void idle_memory(Trial& trial) {
  if (!trial.traits().has_footprints) {
    return;
  }
  const Probe probe = first_command(trial);
  const std::unique_ptr<Guest> guest = trial.subject().create();
  run_probe(*guest, probe);
  std::this_thread::sleep_for(std::chrono::milliseconds(500));
  const SandboxFootprint footprint = guest->footprint();
  trial.record(size("idle_memory", "private memory, idle after one command"),
               static_cast<double>(footprint.private_memory));
  if (trial.traits().is_inspectable) {
    trial.record(size("own_memory", "the monitor's own part of that memory"),
                 static_cast<double>(own_memory_of(footprint.monitor_pid)));
  }
  trial.record(count("idle_page_faults", "host page faults until idle"),
               static_cast<double>(footprint.page_faults));
}

// Kept apart from the timed scenarios, because counting tracepoints slows the host.
void count_events(Trial& trial) {
  if (!trial.traits().is_inspectable || !HostEvents::are_available()) {
    return;
  }
  const Probe probe = first_command(trial);
  const Subject::Starter start = trial.subject().prepare(Start::kRestore);
  let_host_settle();
  std::unique_ptr<Guest> guest;
  const HostEvents::Counts counts = HostEvents().during([&] {
    guest = start();
    run_probe(*guest, probe);
  });
  trial.record(count("system_calls", "system calls, create to first result"), counts.system_calls);
  trial.record(count("vm_exits", "VM exits, create to first result"), counts.vm_exits);
  trial.record(count("vm_page_faults", "page faults, create to first result"), counts.page_faults);
}

void density(Trial& trial) {
  if (!trial.traits().is_service || !trial.traits().is_inspectable) {
    return;
  }
  const Probe probe = first_command(trial);
  time_creates(trial, duration("create_alone", "create on an empty host"));
  Guests paused;
  while (paused.size() < trial.workload().paused) {
    trial.recorder().check_in();
    paused.push_back(trial.subject().create());
    paused.back()->pause();
  }
  let_host_settle();
  const uint64_t tables_before = guest_page_table_bytes();
  Guests running;
  while (running.size() < trial.workload().running) {
    trial.recorder().check_in();
    running.push_back(trial.subject().create());
    run_probe(*running.back(), probe);
  }
  measure_idle_guests(trial, running, guest_page_table_bytes() - tables_before);
  time_creates(trial, duration("create_crowded", "create in the crowd"));
}

}  // namespace hutch::bench
