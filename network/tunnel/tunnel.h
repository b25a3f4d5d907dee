#pragma once

#include <vector>

#include "base/event_loop.h"
#include "network/host_routes.h"
#include "network/link/helper.h"
#include "network/tunnel/config.h"

namespace hutch::network {

class Hub;
class TenantLimits;

// Throws kPermissionDenied if an Endpoint, or a name server outside the tunnel, is closed to
// tenants.
void check_tenants_tunnel(const TenantLimits& limits, const TunnelConfig& config);

// A kernel WireGuard device in a network namespace of its own, which no guest is part of.
//
// A device sends its encrypted packets from the namespace in which it was created (`creating_net`
// in drivers/net/wireguard/device.c), and only root can create one in the host's. So this class
// relays those packets between the tunnel's namespace and ordinary sockets of the host.
class Tunnel {
 public:
  // Construct a tunnel off the hub's loop. Use and destroy it on the loop.
  //
  // With `is_limited`, which is for tenants, the tunnel sends nothing to an Endpoint or a name
  // server that is closed to them. It still opens, so that the sandbox can wake, and so that its
  // traffic does not fall back to the host's network.
  Tunnel(Hub& hub, TunnelConfig config, bool is_limited);

  // Whether one more sandbox with the same file may share it.
  bool can_be_shared(bool is_limited) const {
    return !has_closed_ends_ || is_limited == is_limited_;
  }

  // Whether the address is among a peer's AllowedIPs.
  bool carries(const Address& address) const;
  Reach reach(const Address& address) const;
  const std::vector<Address>& name_servers() const { return config_.name_servers; }

  // A non-blocking socket whose packets go through the tunnel.
  Fd make_socket(int family, int type);

 private:
  bool may_reach(const Hub& hub, std::string_view field, const Endpoint& endpoint,
                 std::string_view name = {});
  void relay(const Fd& from, const Fd& to);

  TunnelConfig config_;
  const bool is_limited_;
  bool has_closed_ends_ = false;
  Helper helper_;
  // For each peer: the socket that the device has as the peer's endpoint, and a socket to the real
  // peer. The latter is empty if the peer's Endpoint is closed.
  std::vector<Fd> relay_sockets_;
  std::vector<Fd> peers_;
  std::vector<char> packet_;
  std::vector<EventLoop::Watch> watches_;
};

}  // namespace hutch::network
