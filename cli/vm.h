#pragma once

#include "cli/command_line.h"
#include "hutch/machine.h"

// The three things that `hutch vm` can run. Each has its own options.
namespace hutch::cli {

int vm_of_sandbox(CommandLine& line);
// With --kernel.
int vm_of_kernel(CommandLine& line);
// With --cluster.
int vm_of_cluster(CommandLine& line);

// --kernel and the options that go with it, which `hutch bench` takes too.
void add_machine_options(CommandLine& line, MachineOptions& options);

inline constexpr int kCrashedStatus = 3;

}  // namespace hutch::cli
