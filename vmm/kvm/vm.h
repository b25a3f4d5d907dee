#pragma once

#include <array>
#include <cstdint>
#include <optional>

#include "base/event_fd.h"
#include "base/guest_memory.h"
#include "vmm/kvm/kvm.h"
#include "vmm/kvm/raw.h"

namespace hutch::vmm {

// A KVM virtual machine: its memory slots, its in-kernel interrupt controllers and its clock.
class Vm {
 public:
  struct State {
    Raw<kvm_irqchip> first_pic;
    Raw<kvm_irqchip> second_pic;
    Raw<kvm_irqchip> io_apic;
    uint64_t clock_ns = 0;

    static void fields(auto& self, auto& codec) {
      codec(self.first_pic, self.second_pic, self.io_apic, self.clock_ns);
    }
  };

  Vm(const Kvm& kvm, const GuestMemory& memory);

  int fd() const { return fd_.get(); }

  // The capability's value, which is 0 where KVM lacks it.
  int capability(int number) const;

  // Only before the first vCPU is made. CPUID alone does not hide AMD's four oldest counters.
  void disable_performance_counters() const;

  // Signals `event` when the guest writes the 32-bit `value` to `address`, with no exit to us.
  void connect_doorbell(GuestAddress address, uint32_t value, const EventFd& event) const;

  // Sends an edge to `pin` each time `event` is signalled.
  void connect_interrupt(const EventFd& event, uint32_t pin) const;

  // Sends one edge now.
  void pulse_interrupt(uint32_t pin) const;

  State save() const;

  // The guest's monotonic clock goes on from where it was saved: it does not count a pause.
  void restore(const State& state) const;

 private:
  Fd fd_;
};

}  // namespace hutch::vmm
