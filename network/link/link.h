#pragma once

#include <vector>

#include "hutch/fd.h"

namespace hutch::network {

// The gateway's sockets for one address family of a link. All are non-blocking.
struct LinkSockets {
  // Accepts every connection. Its local address is the one that the guest dialled.
  Fd tcp;
  // Gets every datagram, with its original destination.
  Fd udp;
  // Raw sockets that can send to the guest from any source address.
  Fd udp_to_guest;
  Fd icmp_to_guest;
};

// A network namespace that holds a TAP device and has no way out. Nothing but these descriptors
// keeps it alive.
struct Link {
  Fd tap;
  LinkSockets ipv4;
  // Empty on a host whose kernel has no IPv6.
  LinkSockets ipv6;

  // The order in which the descriptors travel from the helper.
  std::vector<Fd*> descriptors() {
    return {&tap,      &ipv4.tcp, &ipv4.udp,          &ipv4.udp_to_guest, &ipv4.icmp_to_guest,
            &ipv6.tcp, &ipv6.udp, &ipv6.udp_to_guest, &ipv6.icmp_to_guest};
  }
};

}  // namespace hutch::network
