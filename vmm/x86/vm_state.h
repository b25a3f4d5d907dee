#pragma once

#include <cstdint>

#include "vmm/kvm/raw.h"
#include "vmm/kvm/vm.h"

namespace hutch::vmm {

// What KVM keeps for the whole machine: the two 8259s, the I/O APIC and kvmclock.
struct VmState {
  Raw<kvm_irqchip> first_pic;
  Raw<kvm_irqchip> second_pic;
  Raw<kvm_irqchip> io_apic;
  uint64_t clock_ns = 0;

  static void fields(auto& self, auto& codec) {
    codec(self.first_pic, self.second_pic, self.io_apic, self.clock_ns);
  }
};

VmState save_vm(const Vm& vm);

// Restore the vCPUs first. KVM_SET_IRQCHIP delivers the I/O APIC's pending interrupts at once
// (kvm_set_ioapic()), and a later KVM_SET_LAPIC would overwrite them.
//
// kvmclock goes on from its saved value, so the guest's monotonic clock does not count a pause.
void restore_vm(const Vm& vm, const VmState& state);

}  // namespace hutch::vmm
