#pragma once

namespace hutch::emulator {

// From now on this process has only the system calls that QEMU needs. Any other fails with ENOSYS,
// so that the C library falls back on an older one.
void filter_system_calls(bool network);

}  // namespace hutch::emulator
