#pragma once

#include <cstdint>
#include <string>

namespace hutch::vmm {

// The tables that describe a bare machine to a kernel that reads no device tree. They go at
// kAcpiTables, and begin with the root pointer.
std::string make_acpi_tables(uint32_t vcpu_count);

// Whether a write of this value to kSleepControl turns the machine off.
bool is_acpi_power_off(std::byte value);

}  // namespace hutch::vmm
