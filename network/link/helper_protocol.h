#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "hutch/error.h"
#include "network/tunnel/config.h"

// What a supervisor asks of hutch-net. Requests and replies are packets on the helper's standard
// input, and what was made comes back as descriptors.

namespace hutch::network {

enum class HelperCommand : uint8_t {
  // Enters a new namespace, and returns a Link's descriptors.
  kMakeLink,
  // Enters a new namespace with a WireGuard device. Returns a UDP socket for each peer, which
  // carries that peer's encrypted packets.
  kMakeTunnel,
  // Returns a socket in the namespace that the helper entered last.
  kMakeSocket,
};

struct HelperRequest {
  HelperCommand command = HelperCommand::kMakeLink;
  TunnelConfig tunnel;
  int family = 0;
  int type = 0;

  static void fields(auto& self, auto& codec) {
    codec(self.command, self.tunnel, self.family, self.type);
  }
};

struct HelperReply {
  std::optional<ErrorCode> error;
  std::string message;

  static void fields(auto& self, auto& codec) { codec(self.error, self.message); }
};

}  // namespace hutch::network
