#pragma once

#include "bench/trial.h"

// Each scenario takes one sample of each of its metrics. It leaves out those that the subject
// cannot give, or whose program the image lacks.

namespace hutch::bench {

void cold_boot(Trial& trial);
void create(Trial& trial);
void create_from_spare(Trial& trial);
void create_through_e2b(Trial& trial);
void warm_exec(Trial& trial);
void launch_job(Trial& trial);

void pause_and_wake(Trial& trial);
void wake_from_disk(Trial& trial);
void wake_after_cycles(Trial& trial);
void stored_bytes(Trial& trial);

void fork_copies(Trial& trial);
void fork_stall(Trial& trial);

void used_sandbox(Trial& trial);
// The scenario `rest`. It runs once and takes all its samples then, so that the rests overlap.
void used_sandbox_at_rest(Trial& trial);

void file_throughput(Trial& trial);
void disk_throughput(Trial& trial);
void copy_folder(Trial& trial);
void first_cell(Trial& trial);

void network_throughput(Trial& trial);
void create_unplugged(Trial& trial);

void idle_memory(Trial& trial);
void count_events(Trial& trial);
// The scenario `crowd`. It runs once and takes all its samples then, because it fills the host and
// the other scenarios need an empty one.
void density(Trial& trial);

// The load scenarios, in bench/load/. Each runs once, on a service of its own.
void large_fleet(Trial& trial);
void many_connections(Trial& trial);
void flooded_api(Trial& trial);
void soak(Trial& trial);
void pulled_images(Trial& trial);

// The probes of the scenarios that start a guest or a command, by the word that ends their metrics'
// names. Only those are given whose part, which is `prefix` and that word, is wanted.
std::vector<std::pair<std::string, Probe>> probes_for(Trial& trial, const std::string& prefix);

// With dd, because busybox's `head -c` copies byte by byte.
inline void write_random_file(Guest& guest, const std::string& path, int blocks,
                              uint64_t block_size) {
  guest.run({"dd", "if=/dev/urandom", "iflag=fullblock", "of=" + path,
             "count=" + std::to_string(blocks), "bs=" + std::to_string(block_size)});
}

inline Probe python_probe() {
  return {"Python", {"python3", "-c", "print(6 * 7)"}, "42\n"};
}

// The user's command, or else Python if the image has it.
inline Probe first_command(Trial& trial) {
  return trial.workload().command.empty() && trial.has("python3") ? python_probe() : trial.probe();
}

}  // namespace hutch::bench
