#pragma once

#include <cstdint>
#include <string>

#include "vmm/kvm/vcpu.h"
#include "vmm/x86/cpu_features.h"

namespace hutch::vmm {

// All that KVM can offer a guest on this host.
CpuidTable supported_cpuid(const Kvm& kvm);

// What a new guest is told of the CPU: the features of cpu_features.cc that KVM supports. It is the
// same whichever of the host's CPUs asks.
//
// A `level` of 2, 3 or 4 leaves only the instructions of x86-64-v2, v3 or v4, and gives every CPU
// of a vendor one model, so that the guest can move between hosts of different ages. Throws
// kCpuMismatch if the host is below it.
CpuidTable guest_cpuid(CpuidTable supported, uint8_t level);

// The table for one vCPU, in one package of `count` cores with one thread each.
CpuidTable with_topology(CpuidTable table, uint32_t index, uint32_t count);

// Comes before any other state is set, because KVM checks control registers and MSRs against it.
void set_cpuid(const Vcpu& vcpu, const CpuidTable& cpuid);

// Throws kCpuMismatch, naming the features, unless a guest that was told `saved` can run here.
void require_features(const CpuidTable& saved, const CpuidTable& supported);

// For example "GenuineIntel".
std::string cpu_vendor(const CpuidTable& table);

}  // namespace hutch::vmm
