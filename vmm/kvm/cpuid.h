#pragma once

#include <cstdint>
#include <string>

#include "vmm/kvm/kvm.h"

namespace hutch::vmm {

// What guests are told of the CPU: all that KVM supports, less what a snapshot could not carry.
// It is the same whichever of the host's CPUs asks.
CpuidTable guest_cpuid(CpuidTable supported);

// The table for one vCPU, in one package of `count` cores with one thread each.
CpuidTable with_topology(CpuidTable table, uint32_t index, uint32_t count);

// Throws kCpuMismatch, naming a feature, unless a guest that was told `wanted` can run where
// `offered` is on offer.
void require_features(const CpuidTable& wanted, const CpuidTable& offered);

// Equal on hosts that offer guests the same CPU.
std::string cpu_class(const CpuidTable& table);

}  // namespace hutch::vmm
