#pragma once

#include <cstdint>

#include "base/event_fd.h"
#include "base/guest_memory.h"
#include "vmm/kvm/kvm.h"

namespace hutch::vmm {

// A KVM virtual machine: its memory slots, and the eventfds that connect it to devices.
class Vm {
 public:
  Vm(const Kvm& kvm, const GuestMemory& memory);

  int fd() const { return fd_.get(); }

  // The capability's value, which is 0 where KVM lacks it.
  int capability(int number) const;

  // An ioeventfd: KVM signals `event` when the guest writes the 32-bit `value` to `address`,
  // without an exit to the monitor.
  void connect_doorbell(GuestAddress address, uint32_t value, const EventFd& event) const;

  // An irqfd: KVM sends an edge to `pin` each time `event` is signalled.
  void connect_interrupt(const EventFd& event, uint32_t pin) const;

 private:
  Fd fd_;
};

}  // namespace hutch::vmm
