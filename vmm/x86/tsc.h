#pragma once

#include <cstdint>
#include <span>

#include "vmm/kvm/vcpu.h"

namespace hutch::vmm {

// The one time stamp counter that all vCPUs share.
struct TscState {
  // The frequency that the guest was told when it booted.
  uint32_t kilohertz = 0;
  uint64_t value = 0;

  static void fields(auto& self, auto& codec) { codec(self.kilohertz, self.value); }
};

uint32_t tsc_kilohertz(const Vcpu& vcpu);
uint64_t read_tsc(const Vcpu& vcpu);

// Scales the counter where the CPU can. Elsewhere it runs at the host's frequency.
void restore_tsc(const Vm& vm, std::span<const Vcpu> vcpus, const TscState& state);

// Whether a guest that was told one frequency, and has a counter of another, must stop telling the
// time by it. Throws kCpuMismatch if the two are so far apart that its timers would be wrong too.
bool tsc_drifts(uint32_t told_kilohertz, uint32_t actual_kilohertz);

}  // namespace hutch::vmm
