#pragma once

#include "bench/trial.h"

// Each scenario takes one sample of each of its metrics. It leaves out those that the subject
// cannot give, or whose program the image lacks.

namespace hutch::bench {

void cold_boot(Trial& trial);
void create(Trial& trial);
void create_from_spare(Trial& trial);
void warm_exec(Trial& trial);

void pause_and_wake(Trial& trial);
void wake_from_disk(Trial& trial);
void wake_after_cycles(Trial& trial);
void fork_copies(Trial& trial);

void file_throughput(Trial& trial);
void disk_throughput(Trial& trial);

void network_throughput(Trial& trial);
void create_unplugged(Trial& trial);

void idle_memory(Trial& trial);
void count_events(Trial& trial);
// The scenario `crowd`. It runs once and takes all its samples then, because it fills the host and
// the other scenarios need an empty one.
void density(Trial& trial);

inline Probe true_probe() {
  return {{"true"}, ""};
}

inline Probe python_probe() {
  return {{"python3", "-c", "print(6 * 7)"}, "42\n"};
}

inline Probe first_command(Trial& trial) {
  return trial.has("python3") ? python_probe() : true_probe();
}

}  // namespace hutch::bench
