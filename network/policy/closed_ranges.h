#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "network/address.h"
#include "network/policy/rule.h"

namespace hutch::network {

// Addresses that are denied in every mode, unless an allow rule gives an address or a prefix that
// lies wholly inside the range.
struct ClosedRange {
  Prefix prefix;
  // Completes "10.0.0.1 is ...".
  std::string_view description;
};

// The narrowest closed range that holds all of the addresses. Each of the host's own addresses is a
// range by itself.
std::optional<ClosedRange> find_closed_range(const Prefix& addresses, bool is_this_host = false);

// One address, and the closed range that it lies in.
struct ClosedAddress {
  Address address;
  ClosedRange range;

  // With no port, any port will do.
  bool is_opened_by(const std::vector<Rule>& rules, std::optional<uint16_t> port) const;
};

// Nothing if the address is public. A NAT64 address is taken as its final_address().
std::optional<ClosedAddress> find_closed_address(const Address& address, bool is_this_host);

bool is_loopback(const Address& address);

// The IPv4 address that a NAT64 router would deliver to (RFC 6052), or else the address itself.
Address final_address(const Address& address);

}  // namespace hutch::network
