#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace hutch::host {

// Whether the CPU has VT-x or AMD-V. Without them /dev/kvm may exist, but cannot run Linux.
bool has_hardware_virtualization();

// "emulated" on the emulated host, and "hardware" elsewhere. Benchmarks are labelled with it.
std::string_view host_kind();

struct Problem {
  std::string cause;
  std::string remedy;
};

// Why this user cannot run guests directly on this machine, if so.
std::optional<Problem> find_kvm_problem();

// Throws kUnsupported with that cause and its remedy.
void require_kvm();

}  // namespace hutch::host
