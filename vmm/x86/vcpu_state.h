#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "vmm/kvm/raw.h"
#include "vmm/kvm/vcpu.h"
#include "vmm/x86/cpu_features.h"
#include "vmm/x86/msrs.h"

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

VcpuState save_vcpu(const Vm& vm, const Vcpu& vcpu, std::span<const uint32_t> msrs);

// Restore the TSC first. KVM turns the timer's deadline into a delay by subtracting the guest's TSC
// at the moment when the deadline is written (start_sw_tscdeadline()).
void restore_vcpu(const Vm& vm, const Vcpu& vcpu, const VcpuState& state, const CpuidTable& cpuid);

}  // namespace hutch::vmm
