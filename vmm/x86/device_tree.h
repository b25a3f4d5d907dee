#pragma once

#include <cstdint>
#include <string>

#include "base/guest_memory.h"

namespace hutch::vmm {

inline constexpr std::string_view kIoApicName = "intel,ce4100-ioapic";

// The flattened tree that describes the machine to Linux, in place of ACPI and an MP table.
std::string make_device_tree(uint32_t vcpu_count, const GuestMemory::Rom& image = {});

}  // namespace hutch::vmm
