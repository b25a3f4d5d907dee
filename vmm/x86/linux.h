#pragma once

#include <cstdint>

#include "base/guest_memory.h"
#include "vmm/machine_spec.h"

namespace hutch::vmm {

// Puts the kernel, its initramfs, command line, device tree and boot parameters into memory, by the
// 64-bit protocol of Documentation/arch/x86/boot.rst. Returns the kernel's entry point. In a bare
// machine, a kernel that reads no device tree gets ACPI tables instead.
GuestAddress load_linux(const BootSpec& boot, uint32_t vcpu_count, const GuestMemory& memory,
                        bool is_bare = false);

}  // namespace hutch::vmm
