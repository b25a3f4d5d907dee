#pragma once

#include <vector>

#include "base/event_loop.h"
#include "network/host_routes.h"
#include "network/link/helper.h"
#include "network/tunnel/config.h"

namespace hutch::network {

class Hub;

// The kernel's WireGuard in a network namespace of its own, which no guest is part of. A device
// there could send from the host's namespace only if root had made it, so its encrypted packets
// are relayed through ordinary sockets instead.
class Tunnel {
 public:
  // Construct it off the loop, and destroy it on the loop, where it is used.
  Tunnel(Hub& hub, TunnelConfig config);

  // Whether the address is among a peer's AllowedIPs.
  bool carries(const Address& address) const;
  Reach reach(const Address& address) const;
  const std::vector<Address>& name_servers() const { return config_.name_servers; }

  // A non-blocking socket whose packets go through the tunnel.
  Fd make_socket(int family, int type);

 private:
  void relay(const Fd& from, const Fd& to);

  TunnelConfig config_;
  Helper helper_;
  // For each peer: what the device takes for the peer, and a socket to the real one.
  std::vector<Fd> stand_ins_;
  std::vector<Fd> peers_;
  std::vector<char> packet_;
  std::vector<EventLoop::Watch> watches_;
};

}  // namespace hutch::network
