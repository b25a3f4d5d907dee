#include "vmm/kvm/vm.h"

namespace hutch::vmm {

Vm::Vm(const Kvm& kvm, const GuestMemory& memory)
    : fd_(kvm_call(kvm.fd(), KVM_CREATE_VM, 0, "create a virtual machine")) {
  // Memory comes before the interrupt controllers. Each change of memory slots waits for an SRCU
  // grace period (kvm_swap_active_memslots()), and that wait is slow once the creation of the
  // controllers has started a grace period of its own.
  uint32_t slot = 0;
  const auto add = [&](GuestAddress start, Bytes bytes, uint32_t flags) {
    const kvm_userspace_memory_region description{
        .slot = slot++,
        .flags = flags,
        .guest_phys_addr = static_cast<uint64_t>(start),
        .memory_size = bytes.size(),
        .userspace_addr = reinterpret_cast<uintptr_t>(bytes.data()),
    };
    kvm_call(fd(), KVM_SET_USER_MEMORY_REGION, &description, "give the guest its memory");
  };
  for (const GuestMemory::Region& region : memory.regions()) {
    add(region.start, region.bytes, 0);
  }
  if (const GuestMemory::Rom& rom = memory.rom(); !rom.bytes.empty()) {
    add(rom.start, rom.bytes, KVM_MEM_READONLY);
  }
}

int Vm::capability(int number) const {
  return kvm_call(fd(), KVM_CHECK_EXTENSION, number, "ask KVM for a capability");
}

void Vm::connect_doorbell(GuestAddress address, uint32_t value, const EventFd& event) const {
  const kvm_ioeventfd doorbell{
      .datamatch = value,
      .addr = static_cast<uint64_t>(address),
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

}  // namespace hutch::vmm
