#pragma once

#include "hutch/fd.h"
#include "vmm/machine.h"

namespace hutch::vmm {

// Does Request::kCapture. fork(2) gives a child a copy-on-write view of the guest's memory, at the
// price of copying the page tables, and the child writes the save while the guest runs on. SIGCHLD
// must be ignored, since nothing waits for the child.
void capture(Machine& running, const Fd& socket, Fd next_scratch);

}  // namespace hutch::vmm
