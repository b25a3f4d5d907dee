#pragma once

#include <optional>
#include <string_view>

#include "network/address.h"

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

bool is_loopback(const Address& address);

// The IPv4 address that a NAT64 router would deliver to (RFC 6052), or else the address itself.
Address final_address(const Address& address);

}  // namespace hutch::network
