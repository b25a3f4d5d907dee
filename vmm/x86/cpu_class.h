#pragma once

#include <cstdint>
#include <string>

#include "vmm/kvm/kvm.h"

// Texts that are equal on hosts between which a saved guest can move.

namespace hutch::vmm {

// For guests that are told `offered`. `fixed_tsc_kilohertz` is 0 if the host can scale its TSC.
std::string cpu_class(const CpuidTable& offered, uint32_t fixed_tsc_kilohertz);

// For guests that the first release booted at this level, which were told of nearly all that KVM
// supports. A cluster's store holds this text's hash, so it never changes.
std::string first_release_cpu_class(const CpuidTable& supported, uint8_t level);

// The frequency of this host's TSC, or 0 if KVM can give a guest any other.
uint32_t fixed_tsc_kilohertz(const Kvm& kvm);

}  // namespace hutch::vmm
