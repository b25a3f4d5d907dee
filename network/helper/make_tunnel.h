#pragma once

#include <vector>

#include "hutch/fd.h"
#include "network/tunnel/config.h"

namespace hutch::network {

// Leaves this process in a namespace whose only way out is a WireGuard device. The device takes
// each of the returned sockets for a peer, in the order of `config`.
std::vector<Fd> make_tunnel(const TunnelConfig& config);

}  // namespace hutch::network
