#pragma once

#include <array>
#include <cstdint>
#include <string_view>

// The two ends of the link between a guest and its gateway. Every sandbox has a link of its own,
// so all of them use these addresses, and a restored or forked guest has nothing to change.

namespace hutch {

// Both ends have this MAC address, and ARP turned off. Linux then addresses each frame to the
// device's own MAC, so neither end needs neighbour discovery.
inline constexpr std::array<uint8_t, 6> kLinkMac = {0x02, 0x68, 0x75, 0x74, 0x63, 0x68};

// No frame leaves the link, so its MTU is free to choose. With Ethernet's, TCP sizes its offloaded
// frames by the rate that it measures, and a busy host gets many small ones.
inline constexpr int kLinkMtu = 65520;

struct LinkAddresses {
  std::string_view gateway;
  std::string_view guest;
  uint8_t prefix_length;
};

// RFC 7335 sets this range aside for links inside one host, so no private network has it.
inline constexpr LinkAddresses kLinkIpv4 = {"192.0.0.1", "192.0.0.2", 30};
inline constexpr LinkAddresses kLinkIpv6 = {"fd68:7574:6368::1", "fd68:7574:6368::2", 64};

}  // namespace hutch
