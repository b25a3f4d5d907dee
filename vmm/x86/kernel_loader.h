#pragma once

#include <asm/bootparam.h>

#include "base/guest_memory.h"

namespace hutch::vmm {

struct LoadedKernel {
  // Its 64-bit entry point.
  GuestAddress entry;
  // The memory that it takes, once it has decompressed itself.
  GuestAddress start;
  GuestAddress end;
  // A bzImage's own. A vmlinux has none, and gets one that says what every such kernel can do.
  setup_header header{};
};

// Copies a bzImage, or an uncompressed x86-64 vmlinux, to the physical addresses that it names.
// Throws kBootFailed, naming the fault, for any other file.
LoadedKernel load_kernel(int file, const GuestMemory& memory);

}  // namespace hutch::vmm
