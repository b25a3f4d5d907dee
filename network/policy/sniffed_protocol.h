#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

namespace hutch::network {

// What a client's first bytes say about its protocol and the server that it wants. The guest chose
// those bytes, so the name is only a claim.
struct SniffedProtocol {
  enum class Kind : uint8_t {
    kTls,
    kHttp,
    // Without TLS.
    kHttp2,
    kSsh,
    kOther,
    // The start of a TLS ClientHello, or of the head of an HTTP request.
    kIncomplete,
    kMalformedTls,
  };

  static constexpr size_t kMaxSize = 16384;

  Kind kind = Kind::kOther;
  // From SNI or Host. Empty if there is none, if it is an address, or if there are two.
  std::string name;
  // Whether the ClientHello's ALPN list has "h2". What the server chooses is encrypted in TLS 1.3.
  bool offers_http2 = false;

  // Whether the connection names no site, though it may be web traffic. A server that hosts many
  // sites could then route it to any of them.
  bool is_nameless_web(uint16_t port) const;
};

SniffedProtocol sniff_protocol(std::string_view bytes);

// Whether the datagram goes to the port of HTTP/3, or could begin a QUIC connection at any other.
bool may_be_quic(std::string_view datagram, uint16_t port);

}  // namespace hutch::network
