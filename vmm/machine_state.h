#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "vmm/kvm/vm.h"
#include "vmm/x86/tsc.h"
#include "vmm/x86/vcpu_state.h"

namespace hutch::vmm {

// All of a frozen machine but its memory and disks.
struct MachineState {
  uint64_t memory_size = 0;
  std::vector<Raw<kvm_cpuid_entry2>> cpuid;
  TscState tsc;
  std::vector<VcpuState> vcpus;
  Vm::State vm;
  std::string devices;

  CpuidTable cpuid_table() const;

  static void fields(auto& self, auto& codec) {
    codec(self.memory_size, self.cpuid, self.tsc, self.vcpus, self.vm, self.devices);
  }
};

inline constexpr uint64_t kMaxMachineStateSize = 1 << 20;

std::string encode_machine_state(const MachineState& state);

// Throws kMalformedData for a file that is no machine state of a known version.
MachineState read_machine_state(int file);

}  // namespace hutch::vmm
