#pragma once

#include <string>

#include "guest-agent/protocol/machine_types.h"
#include "hutch/fd.h"

namespace hutch::agent {

// The guest's end of its link to the gateway. It is the same in every sandbox, so it is set up once
// for a template, and a create has nothing to do.
class Uplink {
 public:
  Uplink();

  // Adds or removes the default routes. Without them, connections from a guest that has no gateway
  // fail at once, and not after a timeout.
  void set_plugged(bool plugged);

  // Replaces the addresses that every sandbox has with this guest's own on a shared network.
  void join(const SharedLink& link);
  // Aborts the TCP connections from before a restore. The gateway has forgotten them, but a program
  // that is blocked in a read would never find out.
  void abort_connections();

 private:
  Fd ipv4_;
  Fd ipv6_;
  bool is_plugged_ = false;
  std::optional<SharedLink> joined_;
  // The device's rx_packets at the last abort_connections().
  std::string packets_received_ = "0\n";
};

}  // namespace hutch::agent
