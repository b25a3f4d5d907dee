#pragma once

#include "network/address.h"
#include "network/netlink.h"

namespace hutch::network {

// Where the packets for an address would go.
enum class Reach : uint8_t { kElsewhere, kThisHost, kNowhere };

// Asks the kernel each time, so an address that the host gained a moment ago is known as its own.
class HostRoutes {
 public:
  Reach reach(const Address& address);

 private:
  Netlink netlink_{NETLINK_ROUTE};
};

}  // namespace hutch::network
