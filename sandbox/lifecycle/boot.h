#pragma once

#include "hutch/assets.h"
#include "vmm/machine_spec.h"

namespace hutch {

// The guest kernel, with the agent as its first process.
vmm::BootSpec describe_boot(const Assets& assets);

}  // namespace hutch
