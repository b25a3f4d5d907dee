#pragma once

#include <cstdint>
#include <string>

#include "vmm/x86/arch.h"

namespace hutch::vmm {

// All of a frozen machine but its memory and disks. Only Arch looks inside the ArchState.
struct MachineState : ArchState {
  uint64_t memory_size = 0;
  // What Board::save() wrote.
  std::string devices;
  // Whether the image is mapped into the guest. It follows the fields, from version 2 on.
  bool has_mapped_image = false;

  static void fields(auto& self, auto& codec) {
    codec(self.memory_size);
    ArchState::fields(self, codec);
    codec(self.devices);
  }
};

inline constexpr uint64_t kMaxMachineStateSize = 1 << 20;

std::string encode_machine_state(const MachineState& state);

// Throws kMalformedData for a file that is no machine state of a known version.
MachineState read_machine_state(int file);

}  // namespace hutch::vmm
