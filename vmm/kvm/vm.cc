#include "vmm/kvm/vm.h"

#include "vmm/x86/layout.h"

namespace hutch::vmm {

Vm::Vm(const Kvm& kvm, const GuestMemory& memory)
    : fd_(kvm_call(kvm.fd(), KVM_CREATE_VM, 0, "create a virtual machine")) {
  // Each change of memory slots waits for an SRCU grace period. Those are quick only until the
  // interrupt controllers have started one of their own.
  uint32_t slot = 0;
  for (const GuestMemory::Region& region : memory.regions()) {
    const kvm_userspace_memory_region description{
        .slot = slot++,
        .guest_phys_addr = to_number(region.start),
        .memory_size = region.bytes.size(),
        .userspace_addr = reinterpret_cast<uintptr_t>(region.bytes.data()),
    };
    kvm_call(fd(), KVM_SET_USER_MEMORY_REGION, &description, "give the guest its memory");
  }
  kvm_call(fd(), KVM_SET_TSS_ADDR, to_number(kKvmTss), "place KVM's task state segment");
  kvm_call(fd(), KVM_CREATE_IRQCHIP, 0, "create the interrupt controllers");
}

int Vm::capability(int number) const {
  return kvm_call(fd(), KVM_CHECK_EXTENSION, number, "ask KVM for a capability");
}

void Vm::disable_performance_counters() const {
  // Where KVM lacks the capability, it has no PMU to offer.
  if ((capability(KVM_CAP_PMU_CAPABILITY) & KVM_PMU_CAP_DISABLE) != 0) {
    const kvm_enable_cap request{.cap = KVM_CAP_PMU_CAPABILITY, .args = {KVM_PMU_CAP_DISABLE}};
    kvm_call(fd(), KVM_ENABLE_CAP, &request, "turn off the guest's performance counters");
  }
}

void Vm::connect_doorbell(GuestAddress address, uint32_t value, const EventFd& event) const {
  const kvm_ioeventfd doorbell{
      .datamatch = value,
      .addr = to_number(address),
      .len = sizeof value,
      .fd = event.fd(),
      .flags = KVM_IOEVENTFD_FLAG_DATAMATCH,
  };
  kvm_call(fd(), KVM_IOEVENTFD, &doorbell, "connect a queue's doorbell");
}

void Vm::connect_interrupt(const EventFd& event, uint32_t pin) const {
  const kvm_irqfd interrupt{.fd = static_cast<uint32_t>(event.fd()), .gsi = pin};
  kvm_call(fd(), KVM_IRQFD, &interrupt, "connect a device's interrupt");
}

void Vm::pulse_interrupt(uint32_t pin) const {
  for (const uint32_t level : {1, 0}) {
    kvm_irq_level line{.level = level};
    line.irq = pin;
    kvm_call(fd(), KVM_IRQ_LINE, &line, "raise an interrupt");
  }
}

Vm::State Vm::save() const {
  const auto save_chip = [&](uint32_t id) {
    Raw<kvm_irqchip> chip{{.chip_id = id}};
    kvm_call(fd(), KVM_GET_IRQCHIP, &chip.value, "save an interrupt controller");
    return chip;
  };
  kvm_clock_data clock{};
  kvm_call(fd(), KVM_GET_CLOCK, &clock, "save the guest's clock");
  return {
      .first_pic = save_chip(KVM_IRQCHIP_PIC_MASTER),
      .second_pic = save_chip(KVM_IRQCHIP_PIC_SLAVE),
      .io_apic = save_chip(KVM_IRQCHIP_IOAPIC),
      .clock_ns = clock.clock,
  };
}

void Vm::restore(const State& state) const {
  for (const Raw<kvm_irqchip>* chip : {&state.first_pic, &state.second_pic, &state.io_apic}) {
    kvm_call(fd(), KVM_SET_IRQCHIP, &chip->value, "restore an interrupt controller");
  }
  // A snapshot can fall between the two halves of an irqfd's edge. The line would then stay high,
  // and the controller would take the next edge for none.
  for (uint32_t pin = 0; pin < KVM_IOAPIC_NUM_PINS; ++pin) {
    if ((state.io_apic.value.chip.ioapic.irr & (1U << pin)) != 0) {
      pulse_interrupt(pin);
    }
  }
  const kvm_clock_data clock{.clock = state.clock_ns};
  kvm_call(fd(), KVM_SET_CLOCK, &clock, "restore the guest's clock");
}

}  // namespace hutch::vmm
