#pragma once

#include "cli/command_line.h"
#include "hutch/machine.h"

// The four things that `hutch vm` can run.
namespace hutch::cli {

class VmFlags;

// Whether the words have a "--".
bool is_batch_job(const std::vector<std::string>& words);

int vm_of_sandbox(VmFlags& flags);
// With -- COMMAND.
int vm_of_job(VmFlags& flags);
// With --kernel.
int vm_of_kernel(CommandLine& line);
// With --cluster.
int vm_of_cluster(CommandLine& line);

// --kernel and the options that go with it, which `hutch bench` takes too.
void add_machine_options(CommandLine& line, MachineOptions& options);

inline constexpr int kCrashedStatus = 3;

}  // namespace hutch::cli
