#pragma once

#include "sandbox/monitor/monitor.h"

namespace hutch {

// Switches a guest whose TSC drifts to the clock source kvm-clock, which KVM keeps right whatever
// the TSC's frequency. Throws if the guest does not switch.
void use_kvm_clock(const Monitor& monitor, Deadline deadline);

}  // namespace hutch
