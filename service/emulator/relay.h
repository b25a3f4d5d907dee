#pragma once

namespace hutch::host {

// The emulated host's end of the tunnel. Returns when the real machine has closed the other.
void run_relay();

}  // namespace hutch::host
