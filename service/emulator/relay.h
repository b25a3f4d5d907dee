#pragma once

namespace hutch::emulator {

// The emulated host's end of the tunnel. Returns when the real machine has closed the other.
void run_relay();

}  // namespace hutch::emulator
