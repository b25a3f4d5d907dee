#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "vmm/kvm/vcpu.h"

// The MSRs that are part of a guest's saved state.
//
// KVM_GET_MSR_INDEX_LIST is no guide. It names the MSRs of features that the guest was not told of,
// and KVM can refuse the very value that it gave for one: IA32_PERF_CAPABILITIES reads as 0x2000 on
// an Intel host with a PMU.

namespace hutch::vmm {

// For a guest that is booted with these features, in the order in which to restore them.
std::vector<uint32_t> msrs_of_new_guest(const CpuidTable& cpuid);

// What to write into a restored vCPU: the saved MSRs that belong to the guest's features.
std::vector<Msr> msrs_to_restore(std::span<const Msr> saved, const CpuidTable& cpuid);

// The first release left guests on AMD the four performance counters that no CPUID bit hides. Such
// a guest keeps them, since its kernel would fault on RDPMC without.
bool includes_performance_counters(std::span<const uint32_t> msrs);

}  // namespace hutch::vmm
