#include <future>

#include "bench/scenarios/scenarios.h"

namespace hutch::bench {
namespace {

// Changes 10 MB of the disk, and as much of the page cache.
void change_ten_megabytes(Guest& guest) {
  guest.run({"sh", "-c", "head -c 10000000 /dev/urandom >changed"});
}

void time_pause(Trial& trial, Guest& guest, const Metric& time, const Metric& written) {
  uint64_t bytes = 0;
  trial.time(time, [&] { bytes = guest.pause(); });
  trial.record(written, static_cast<double>(bytes));
}

void time_wake(Trial& trial, Guest& guest, const Metric& metric) {
  trial.time(metric, [&] {
    guest.wake();
    run_probe(guest, true_probe());
  });
}

void time_fork(Trial& trial, const Metric& metric, int count) {
  const std::unique_ptr<Guest> parent = trial.subject().create();
  parent->run({"sh", "-c", "head -c 100000000 /dev/urandom >/dev/shm/changed"});
  std::vector<std::unique_ptr<Guest>> copies;
  trial.time(metric, [&] {
    copies = parent->fork(count);
    std::vector<std::future<void>> answers;
    answers.reserve(copies.size());
    for (const std::unique_ptr<Guest>& copy : copies) {
      answers.push_back(
          std::async(std::launch::async, [&copy] { run_probe(*copy, true_probe()); }));
    }
    for (std::future<void>& answer : answers) {
      answer.get();
    }
  });
}

}  // namespace

void pause_and_wake(Trial& trial) {
  if (!trial.subject().traits().can_save) {
    return;
  }
  const std::unique_ptr<Guest> guest = trial.subject().create();
  change_ten_megabytes(*guest);
  time_pause(trial, *guest, duration("pause", "pause after 10 MB of change"),
             size("pause_bytes", "written by that pause"));
  time_wake(trial, *guest, duration("wake", "wake to `true`"));
  time_pause(trial, *guest, duration("pause_unchanged", "pause again"),
             size("pause_unchanged_bytes", "written by pausing again"));
}

void wake_from_disk(Trial& trial) {
  if (!trial.subject().traits().can_save || !trial.subject().traits().is_inspectable) {
    return;
  }
  const std::unique_ptr<Guest> guest = trial.subject().create();
  change_ten_megabytes(*guest);
  guest->pause();
  // Pages stay in the cache while the ending monitor has them mapped.
  let_host_settle();
  guest->evict();
  time_wake(trial, *guest, duration("wake_cold", "wake from disk to `true`"));
  trial.record(size("pause_cold_bytes", "written by a pause after that"),
               static_cast<double>(guest->pause()));
}

void wake_after_cycles(Trial& trial) {
  if (!trial.subject().traits().is_service) {
    return;
  }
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

void fork_copies(Trial& trial) {
  if (trial.subject().traits().can_save) {
    time_fork(trial, duration("fork_1", "fork after 100 MB of change, to `true`"), 1);
    time_fork(trial, duration("fork_10", "10 such forks, until all answer"), 10);
  }
}

}  // namespace hutch::bench
