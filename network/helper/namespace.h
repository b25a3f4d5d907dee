#pragma once

#include <cstdint>
#include <string>

#include "network/address.h"
#include "network/netlink.h"

namespace hutch::network {

// A new network namespace, which the constructor moves this process into. Changing devices, routes
// or packet rules needs this object, so no code can change the host's by accident.
class Namespace {
 public:
  Namespace();

  bool has_ipv6() const { return has_ipv6_; }
  Netlink& netlink() { return netlink_; }

  // With ARP off and no link-local address, so that the device sends nothing of its own accord.
  void bring_up(const std::string& device, Bytes mac = {});
  void set_mtu(const std::string& device, uint32_t mtu);
  void add_address(const std::string& device, const Prefix& address);
  // `type` is RTN_UNICAST, or RTN_LOCAL to make every address the namespace's own.
  void add_default_route(const std::string& device, int family, uint8_t type);
  // Takes rules that FilterRule built.
  void load_rules(std::vector<NetlinkRequest> rules) const;

 private:
  Netlink netlink_;
  bool has_ipv6_ = false;
};

}  // namespace hutch::network
