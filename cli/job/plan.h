#pragma once

#include <string>
#include <vector>

#include "cli/vm_flags.h"
#include "hutch/process_types.h"
#include "hutch/sandbox_types.h"

namespace hutch::cli {

struct JobCopy {
  std::string source;
  std::string destination;
};

// What a batch job is to do, in the library's terms.
struct JobPlan {
  SandboxOptions sandbox;
  Command command;
  std::vector<JobCopy> copies_in;
  std::vector<JobCopy> copies_out;

  // Whether the job is saved when it is preempted.
  bool is_named() const { return !sandbox.name.empty(); }
};

// Throws for all that can be found wrong before a sandbox is started.
JobPlan plan_job(const VmFlags& flags, const Home& home);

}  // namespace hutch::cli
