#pragma once

#include <optional>
#include <span>
#include <string_view>

#include "network/address.h"
#include "network/link/link.h"

// UDP between a guest and the gateway, which answers from whatever address the guest dialled. Send
// errors are ignored, since UDP may lose packets anyway.

namespace hutch::network {

struct UdpPath {
  Endpoint guest;
  Endpoint dialled;

  auto operator<=>(const UdpPath&) const = default;
};

struct Datagram {
  UdpPath path;
  std::string_view payload;
};

// Nothing if none is waiting.
std::optional<Datagram> receive_datagram(const LinkSockets& sockets, std::span<char> buffer);

// Sends to the guest, from the endpoint that it dialled.
void send_datagram(const Link& link, const UdpPath& path, std::string_view payload);

// Sends ICMP's "port unreachable", which the guest's program sees as ECONNREFUSED.
void refuse_datagram(const Link& link, const UdpPath& path);

}  // namespace hutch::network
