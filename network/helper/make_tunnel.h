#pragma once

#include <vector>

#include "hutch/fd.h"
#include "network/tunnel/config.h"

namespace hutch::network {

// Moves this process into a new namespace whose only way out is a WireGuard device. Returns one
// relay socket for each peer, in the order of `config`: the device has that socket as the peer's
// endpoint, and so sends it the peer's encrypted packets.
std::vector<Fd> make_tunnel(const TunnelConfig& config);

}  // namespace hutch::network
