#pragma once

#include <cstdint>
#include <string>

namespace hutch::vmm {

// The flattened tree that describes the machine to Linux, in place of ACPI and an MP table.
std::string make_device_tree(uint32_t vcpu_count);

}  // namespace hutch::vmm
