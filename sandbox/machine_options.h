#pragma once

#include "hutch/machine.h"
#include "vmm/machine_spec.h"

// What a bare machine in this process and one behind a monitor have in common.
namespace hutch {

// Checks the options, and opens their files.
vmm::MachineSpec describe_machine(const MachineOptions& options);

}  // namespace hutch
