#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "vmm/kvm/raw.h"
#include "vmm/kvm/vcpu.h"

namespace hutch::vmm {

// All of a stopped vCPU but its time stamp counter.
struct VcpuState {
  Raw<kvm_mp_state> mp_state;
  Raw<kvm_regs> registers;
  Raw<kvm_sregs> special_registers;
  std::string xsave;
  Raw<kvm_xcrs> xcrs;
  Raw<kvm_debugregs> debug_registers;
  Raw<kvm_lapic_state> local_apic;
  std::vector<Msr> msrs;
  Raw<kvm_vcpu_events> events;

  static void fields(auto& self, auto& codec) {
    codec(self.mp_state, self.registers, self.special_registers, self.xsave, self.xcrs,
          self.debug_registers, self.local_apic, self.msrs, self.events);
  }
};

VcpuState save_vcpu(const Kvm& kvm, const Vm& vm, const Vcpu& vcpu);

// Restore the time stamp counter first: the timer's deadline is measured against it.
void restore_vcpu(const Vm& vm, const Vcpu& vcpu, const VcpuState& state);

// The one time stamp counter that all vCPUs share.
struct TscState {
  uint32_t kilohertz = 0;
  uint64_t value = 0;

  static void fields(auto& self, auto& codec) { codec(self.kilohertz, self.value); }
};

TscState save_tsc(const Vcpu& vcpu);
void restore_tsc(const Vm& vm, std::span<const Vcpu> vcpus, const TscState& state);

}  // namespace hutch::vmm
