#include "vmm/x86/vm_state.h"

namespace hutch::vmm {
namespace {

void pulse_interrupt(const Vm& vm, uint32_t pin) {
  for (const uint32_t level : {1, 0}) {
    kvm_irq_level line{.level = level};
    line.irq = pin;
    kvm_call(vm.fd(), KVM_IRQ_LINE, &line, "raise an interrupt");
  }
}

}  // namespace

VmState save_vm(const Vm& vm) {
  const auto save_chip = [&](uint32_t id) {
    Raw<kvm_irqchip> chip{{.chip_id = id}};
    kvm_call(vm.fd(), KVM_GET_IRQCHIP, &chip.value, "save an interrupt controller");
    return chip;
  };
  kvm_clock_data clock{};
  kvm_call(vm.fd(), KVM_GET_CLOCK, &clock, "save the guest's clock");
  return {
      .first_pic = save_chip(KVM_IRQCHIP_PIC_MASTER),
      .second_pic = save_chip(KVM_IRQCHIP_PIC_SLAVE),
      .io_apic = save_chip(KVM_IRQCHIP_IOAPIC),
      .clock_ns = clock.clock,
  };
}

void restore_vm(const Vm& vm, const VmState& state) {
  for (const Raw<kvm_irqchip>* chip : {&state.first_pic, &state.second_pic, &state.io_apic}) {
    kvm_call(vm.fd(), KVM_SET_IRQCHIP, &chip->value, "restore an interrupt controller");
  }
  // An irqfd raises its line and then lowers it (irqfd_inject()), and a save can fall between the
  // two. The restored line would stay high, and the I/O APIC would ignore the next edge
  // (ioapic_set_irq()). A pulse leaves the line low.
  for (uint32_t pin = 0; pin < KVM_IOAPIC_NUM_PINS; ++pin) {
    if ((state.io_apic.value.chip.ioapic.irr & (1U << pin)) != 0) {
      pulse_interrupt(vm, pin);
    }
  }
  const kvm_clock_data clock{.clock = state.clock_ns};
  kvm_call(vm.fd(), KVM_SET_CLOCK, &clock, "restore the guest's clock");
}

}  // namespace hutch::vmm
