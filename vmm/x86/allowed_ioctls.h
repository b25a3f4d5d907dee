#pragma once

#include <array>

#include "vmm/kvm/kvm.h"

namespace hutch::vmm {

// The ioctls that Arch makes to pause and save a machine, which the seccomp filter must allow.
// A boot or a restore is over before the filter is applied.
inline constexpr auto kArchIoctls = std::to_array<unsigned long>({
    KVM_KVMCLOCK_CTRL,
    KVM_GET_MP_STATE,
    KVM_GET_REGS,
    KVM_GET_SREGS,
    KVM_GET_XSAVE2,
    KVM_GET_XCRS,
    KVM_GET_DEBUGREGS,
    KVM_GET_LAPIC,
    KVM_GET_MSRS,
    KVM_GET_VCPU_EVENTS,
    KVM_GET_CLOCK,
    KVM_GET_IRQCHIP,
});

}  // namespace hutch::vmm
