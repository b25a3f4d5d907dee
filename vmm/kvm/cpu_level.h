#pragma once

#include <cstdint>

#include "vmm/kvm/kvm.h"

namespace hutch::vmm {

// Leaves only the instructions of x86-64-v2, v3 or v4, and gives every CPU of a vendor the same
// model, so that a guest can move between hosts of different ages. Level 0 changes nothing. Throws
// kCpuMismatch if the host is below the level.
CpuidTable limit_to_level(CpuidTable table, uint8_t level);

}  // namespace hutch::vmm
