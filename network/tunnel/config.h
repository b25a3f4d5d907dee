#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "network/address.h"

namespace hutch::network {

// A [Peer] section. Keys here and in TunnelConfig are 32 raw bytes, and not base64.
struct TunnelPeer {
  std::string public_key;
  // Empty if there is none.
  std::string preshared_key;
  std::vector<Prefix> allowed;
  std::string endpoint_host;
  uint16_t endpoint_port = 0;
  uint16_t keepalive_seconds = 0;

  static void fields(auto& self, auto& codec) {
    codec(self.public_key, self.preshared_key, self.allowed, self.endpoint_host, self.endpoint_port,
          self.keepalive_seconds);
  }
};

// A parsed wg-quick(8) file.
struct TunnelConfig {
  std::string private_key;
  std::vector<Prefix> addresses;
  std::vector<Address> name_servers;
  uint32_t mtu = 1420;
  std::vector<TunnelPeer> peers;

  // Whether any of the addresses is among a peer's AllowedIPs. The loopback never is.
  bool carries_some_of(const Prefix& range) const;

  static void fields(auto& self, auto& codec) {
    codec(self.private_key, self.addresses, self.name_servers, self.mtu, self.peers);
  }
};

// Reads a wg-quick(8) file. An error names the line, and never repeats a key.
TunnelConfig parse_tunnel_config(std::string_view text);

}  // namespace hutch::network
