#include "bench/scenarios.h"

#include <future>
#include <thread>

#include "base/fail.h"
#include "base/random.h"
#include "base/size.h"
#include "base/text.h"

namespace hutch::bench {
namespace {

Metric duration(std::string_view name, std::string_view description) {
  return {name, Unit::kMilliseconds, description};
}

Metric size(std::string_view name, std::string_view description) {
  return {name, Unit::kBytes, description};
}

Probe nothing() {
  return {{"true"}, ""};
}

Probe python() {
  return {{"python3", "-c", "print(6 * 7)"}, "42\n"};
}

// The default image's warm-up does not run Perl, so none of it is in the template's memory.
Probe perl() {
  return {{"perl", "-e", "print 6 * 7"}, "42"};
}

// Changes 10 MB of the disk, and as much of the page cache.
void change_ten_megabytes(Guest& guest) {
  guest.run({"sh", "-c", "head -c 10000000 /dev/urandom >changed"});
}

void cold_boot(Trial& trial) {
  std::unique_ptr<Guest> guest;
  trial.time(duration("boot", "cold boot to `true`"), [&] {
    guest = trial.subject().boot();
    ask(*guest, nothing());
  });
}

void time_create(Trial& trial, const Metric& metric, const Probe& probe) {
  if (trial.has(probe.argv.front())) {
    std::unique_ptr<Guest> guest;
    trial.time(metric, [&] {
      guest = trial.subject().create();
      ask(*guest, probe);
    });
  }
}

void create(Trial& trial) {
  time_create(trial, duration("create_true", "create to `true`"), nothing());
  time_create(trial, duration("create_python", "create to Python"), python());
  time_create(trial, duration("create_unwarmed", "create to Perl, never warmed"), perl());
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
  const std::string output = guest.run(argv);
  const std::optional<int64_t> nanoseconds = parse_integer<int64_t>(trim(output));
  if (!nanoseconds) {
    fail(ErrorCode::kMalformedData, "the guest's timer printed {}", quote(output));
  }
  return static_cast<double>(*nanoseconds) / 1e6;
}

void time_exec(Trial& trial, const Metric& outside, const Metric& inside, const Probe& probe) {
  if (trial.has(probe.argv.front())) {
    Guest& guest = trial.kept_guest("warm");
    ask(guest, probe);
    trial.time(outside, [&] { ask(guest, probe); });
    if (trial.has("python3")) {
      trial.record(inside, spawn_milliseconds(guest, probe));
    }
  }
}

void warm_exec(Trial& trial) {
  time_exec(trial, duration("exec_true", "warm exec of `true`"),
            duration("spawn_true", "`true`, timed in the guest"), nothing());
  time_exec(trial, duration("exec_python", "warm exec of Python"),
            duration("spawn_python", "Python, timed in the guest"), python());
}

void idle_memory(Trial& trial) {
  const Probe probe = trial.has("python3") ? python() : nothing();
  const std::unique_ptr<Guest> guest = trial.subject().create();
  ask(*guest, probe);
  std::this_thread::sleep_for(std::chrono::milliseconds(500));
  const Footprint footprint = guest->footprint();
  trial.record(size("idle_memory", "private memory, idle after one command"),
               static_cast<double>(footprint.private_memory));
  trial.record({"idle_page_faults", Unit::kCount, "host page faults until then"},
               static_cast<double>(footprint.page_faults));
}

void time_pause(Trial& trial, Guest& guest, const Metric& time, const Metric& written) {
  uint64_t bytes = 0;
  trial.time(time, [&] { bytes = guest.pause(); });
  trial.record(written, static_cast<double>(bytes));
}

void time_wake(Trial& trial, Guest& guest, const Metric& metric) {
  trial.time(metric, [&] {
    guest.wake();
    ask(guest, nothing());
  });
}

void pause_and_wake(Trial& trial) {
  const std::unique_ptr<Guest> guest = trial.subject().create();
  change_ten_megabytes(*guest);
  time_pause(trial, *guest, duration("pause", "pause after 10 MB of change"),
             size("pause_bytes", "written by that pause"));
  time_wake(trial, *guest, duration("wake", "wake to `true`"));
  time_pause(trial, *guest, duration("pause_unchanged", "pause again"),
             size("pause_unchanged_bytes", "written by pausing again"));
}

void time_fork(Trial& trial, const Metric& metric, int count) {
  const std::unique_ptr<Guest> parent = trial.subject().create();
  change_ten_megabytes(*parent);
  std::vector<std::unique_ptr<Guest>> copies;
  trial.time(metric, [&] {
    copies = parent->fork(count);
    std::vector<std::future<void>> answers;
    answers.reserve(copies.size());
    for (const std::unique_ptr<Guest>& copy : copies) {
      answers.push_back(std::async(std::launch::async, [&copy] { ask(*copy, nothing()); }));
    }
    for (std::future<void>& answer : answers) {
      answer.get();
    }
  });
}

void fork(Trial& trial) {
  time_fork(trial, duration("fork_1", "fork after 10 MB of change, to `true`"), 1);
  time_fork(trial, duration("fork_10", "10 such forks, until all answer"), 10);
}

void files(Trial& trial) {
  std::string contents(32 * kMiB, '\0');
  fill_random(to_mutable_bytes(contents));
  const auto bytes = static_cast<double>(contents.size());
  const std::unique_ptr<Guest> guest = trial.subject().create();
  trial.record({"upload", Unit::kBytesPerSecond, "writing a 32 MiB file"},
               bytes / seconds_of([&] { guest->write_file("random", contents); }));
  std::string returned;
  trial.record({"download", Unit::kBytesPerSecond, "reading it back"},
               bytes / seconds_of([&] { returned = guest->read_file("random"); }));
  if (returned != contents) {
    fail(ErrorCode::kInternal, "a file came back from the guest changed");
  }
}

void wake_when_old(Trial& trial) {
  Guest& guest = trial.kept_guest("old", [](Guest& young) {
    change_ten_megabytes(young);
    for (int cycle = 0; cycle < 100; ++cycle) {
      young.pause();
      young.wake();
      young.run({"sh", "-c", "date >>visits"});
    }
    young.pause();
  });
  time_wake(trial, guest, duration("wake_old", "wake to `true`, after 100 cycles"));
  guest.pause();
}

constexpr Scenario kScenarios[] = {
    {"boot", cold_boot},       {"create", create},
    {"exec", warm_exec},       {"memory", idle_memory},
    {"pause", pause_and_wake}, {"fork", fork},
    {"files", files},          {.name = "cycles", .run_round = wake_when_old, .by_default = false},
};

}  // namespace

std::span<const Scenario> all_scenarios() {
  return kScenarios;
}

}  // namespace hutch::bench
