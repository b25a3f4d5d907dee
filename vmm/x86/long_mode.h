#pragma once

#include "base/guest_memory.h"
#include "vmm/kvm/vcpu.h"

namespace hutch::vmm {

// Sets the MSRs that firmware would. Every vCPU needs this.
void set_up_as_firmware(const Vcpu& vcpu);

// Points the first vCPU at `entry` in 64-bit mode, with low memory mapped one to one. The others
// wait in KVM for the kernel to start them.
void enter_long_mode(const Vcpu& vcpu, GuestAddress entry, const GuestMemory& memory);

}  // namespace hutch::vmm
