#pragma once

#include <cstdint>
#include <string>

#include "vmm/kvm/kvm.h"
#include "vmm/x86/cpu_features.h"

// A CPU class is a string. A saved guest can move between hosts whose classes are equal.

namespace hutch::vmm {

// The class for guests whose CPUID is `offered`. `fixed_tsc_kilohertz` is 0 if the host can scale
// its TSC.
std::string cpu_class(const CpuidTable& offered, uint32_t fixed_tsc_kilohertz);

// The class for guests that the first release booted at `level`, which were told of nearly all that
// KVM supports. A cluster's store holds its hash, so the result must never change.
std::string first_release_cpu_class(const CpuidTable& supported, uint8_t level);

// The frequency of this host's TSC, or 0 if KVM can give a guest any other. Asking may take an
// empty machine, which is left in `vm` because closing it waits for the kernel.
uint32_t fixed_tsc_kilohertz(const Kvm& kvm, Fd& vm);

}  // namespace hutch::vmm
