#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "vmm/kvm/vcpu.h"
#include "vmm/x86/cpu_features.h"

// The MSRs that are part of a guest's saved state.
//
// KVM_GET_MSR_INDEX_LIST is no guide. It names the MSRs of features that the guest was not told of,
// and KVM can refuse the very value that it gave for one: IA32_PERF_CAPABILITIES reads as 0x2000 on
// an Intel host with a PMU.

namespace hutch::vmm {

struct Msr {
  uint32_t index = 0;
  uint64_t value = 0;

  static void fields(auto& self, auto& codec) { codec(self.index, self.value); }
};

// Leaves out the MSRs that the vCPU does not have.
std::vector<Msr> read_msrs(const Vcpu& vcpu, std::span<const uint32_t> indices);
// Writes in the order given. Throws kCpuMismatch if KVM refuses any value but zero.
void write_msrs(const Vcpu& vcpu, std::span<const Msr> msrs);

// The MSRs to save for a guest that boots with these features, in the order of their restore.
std::vector<uint32_t> msrs_of_new_guest(const CpuidTable& cpuid);

// What to write into a restored vCPU: the saved MSRs that belong to the guest's features.
std::vector<Msr> msrs_to_restore(std::span<const Msr> saved, const CpuidTable& cpuid);

// Whether `msrs` has the four performance counters of AMD's that no CPUID bit hides. Guests that
// the first release booted have them, and must keep them, or their kernel would fault on RDPMC.
bool includes_performance_counters(std::span<const uint32_t> msrs);

}  // namespace hutch::vmm
