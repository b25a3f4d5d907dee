#pragma once

#include "base/guest_memory.h"

namespace hutch::vmm {

struct LoadedKernel {
  GuestAddress entry;
  GuestAddress end;
};

// Copies an uncompressed x86-64 vmlinux to the physical addresses that it names. Throws
// kBootFailed, naming the fault, for any other file.
LoadedKernel load_kernel(int file, const GuestMemory& memory);

}  // namespace hutch::vmm
