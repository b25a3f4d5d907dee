#pragma once

#include <cstdint>

namespace hutch::agent {

void set_clock(int64_t time_ns);

// Has the kernel tell the time by kvm-clock, and not by the TSC.
void use_kvm_clock();

}  // namespace hutch::agent
