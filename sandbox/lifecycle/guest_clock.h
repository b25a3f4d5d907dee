#pragma once

#include "sandbox/monitor/monitor.h"

namespace hutch {

// For a guest whose TSC drifts: has it tell the time by kvm-clock, which KVM keeps right whatever
// the TSC's frequency. Throws if the guest does not.
void use_kvm_clock(const Monitor& monitor);

}  // namespace hutch
