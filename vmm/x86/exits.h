#pragma once

#include "base/bytes.h"
#include "devices/serial.h"

namespace hutch::vmm {

// Serves the one exit that only x86 has, which is port I/O, and returns false for any other.
// `shared` is the vCPU's mapping: its kvm_run, and then the data. Only `serial` has ports.
bool handle_arch_exit(MutableBytes shared, devices::Serial& serial);

}  // namespace hutch::vmm
