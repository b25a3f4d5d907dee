#pragma once

#include "network/address.h"
#include "network/netlink.h"

namespace hutch::network {

// Where the packets for an address would go.
enum class Reach : uint8_t { kElsewhere, kThisHost, kNowhere };

// Looks addresses up in the host's routing table. Nothing is cached, so an address that the host
// gained a moment ago is already known as the host's.
class HostRoutes {
 public:
  Reach reach(const Address& address);

 private:
  Netlink netlink_{NETLINK_ROUTE};
};

}  // namespace hutch::network
