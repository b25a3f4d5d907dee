#pragma once

#include <cstdint>
#include <string>

#include "base/guest_memory.h"

namespace hutch::vmm {

// The flattened tree that describes the machine to Linux, in place of ACPI and an MP table.
std::string make_device_tree(uint32_t vcpu_count, const GuestMemory::Rom& image = {});

}  // namespace hutch::vmm
