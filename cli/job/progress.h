#pragma once

#include <cstdint>
#include <string>

#include "hutch/network.h"
#include "hutch/process_types.h"

namespace hutch::cli {

// How much of its standard input a job has been given.
struct InputProgress {
  uint64_t size = 0;
  // Of those bytes, by which a later launch knows that it has the same input.
  std::string hash;
  bool has_ended = false;
  // What was typed on a terminal does not come again.
  bool is_typed = false;

  static void fields(auto& self, auto& codec) {
    codec(self.size, self.hash, self.has_ended, self.is_typed);
  }
};

// How far a batch job has come, over all its launches. It is stored with a saved job, so a field
// never changes.
struct JobProgress {
  InputProgress input;
  // How much of each stream has been passed on.
  OutputOffsets output;
  uint32_t launches = 0;
  // What the host measured of the sandbox.
  uint64_t run_time_ns = 0;
  uint64_t host_cpu_time_ns = 0;
  network::Traffic traffic;

  static void fields(auto& self, auto& codec) {
    codec(self.input, self.output, self.launches, self.run_time_ns, self.host_cpu_time_ns,
          self.traffic.bytes_sent, self.traffic.bytes_received);
  }
};

}  // namespace hutch::cli
