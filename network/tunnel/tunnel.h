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

// The kernel's WireGuard in a network namespace of its own, which no guest is part of. A device
// there could send from the host's namespace only if root had made it, so its encrypted packets
// are relayed through ordinary sockets instead.
class Tunnel {
 public:
  // Construct it off the loop, and destroy it on the loop, where it is used. A limited one sends
  // nothing to an Endpoint or a name server that is closed to tenants. It opens all the same, so
  // that its sandbox wakes, and its traffic takes no other way.
  Tunnel(Hub& hub, TunnelConfig config, bool is_limited);

  // Whether one more sandbox with the same file may share it.
  bool suits(bool is_limited) const { return !has_closed_ends_ || is_limited == is_limited_; }

  // Whether the address is among a peer's AllowedIPs.
  bool carries(const Address& address) const;
  Reach reach(const Address& address) const;
  const std::vector<Address>& name_servers() const { return config_.name_servers; }

  // A non-blocking socket whose packets go through the tunnel.
  Fd make_socket(int family, int type);

 private:
  bool may_reach(const Hub& hub, std::string_view field, const Endpoint& endpoint);
  void relay(const Fd& from, const Fd& to);

  TunnelConfig config_;
  const bool is_limited_;
  bool has_closed_ends_ = false;
  Helper helper_;
  // For each peer: what the device takes for the peer, and a socket to the real one, if that
  // may be reached.
  std::vector<Fd> stand_ins_;
  std::vector<Fd> peers_;
  std::vector<char> packet_;
  std::vector<EventLoop::Watch> watches_;
};

}  // namespace hutch::network
