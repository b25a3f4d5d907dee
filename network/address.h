#pragma once

#include <netinet/in.h>

#include <array>
#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/bytes.h"

namespace hutch::network {

// An IPv4 or IPv6 address. IPv4 is held in its mapped form, so ::ffff:10.0.0.1 and 10.0.0.1 are
// one value, and no rule can be dodged by the other spelling.
class Address {
 public:
  Address() = default;
  // From 4 or 16 bytes in network order.
  explicit Address(Bytes bytes);

  static std::optional<Address> parse(std::string_view text);
  // For text that is known to be an address.
  static Address of(std::string_view text) { return parse(text).value(); }

  bool is_ipv4() const;
  int family() const { return is_ipv4() ? AF_INET : AF_INET6; }
  // 4 bytes for IPv4 and 16 for IPv6, in network order.
  Bytes bytes() const;
  unsigned bit_count() const { return 8 * bytes().size(); }
  std::string text() const;

  // With every bit past the first `length` cleared.
  Address truncated(unsigned length) const;

  auto operator<=>(const Address&) const = default;
  static void fields(auto& self, auto& codec) {
    for (auto& byte : self.bytes_) {
      codec(byte);
    }
  }

 private:
  std::array<uint8_t, 16> bytes_{};
};

// An address and how many of its bits count, as in 10.0.0.0/8.
struct Prefix {
  Address address;
  uint8_t length = 0;

  // Text with no "/LENGTH" gives the prefix that holds only that address.
  static std::optional<Prefix> parse(std::string_view text);
  static Prefix of(std::string_view text) { return parse(text).value(); }
  static Prefix only(const Address& address);

  bool contains(const Address& other) const;
  bool contains(const Prefix& other) const;
  std::string text() const;

  bool operator==(const Prefix&) const = default;
  static void fields(auto& self, auto& codec) { codec(self.address, self.length); }
};

struct Endpoint {
  Address address;
  uint16_t port = 0;

  // From a sockaddr_in or a sockaddr_in6.
  static Endpoint from(const sockaddr& address);
  static Endpoint local_end_of(int socket);

  std::string text() const;
  auto operator<=>(const Endpoint&) const = default;
};

// An Endpoint as a sockaddr for the socket calls, or an empty sockaddr for them to fill.
class SocketAddress {
 public:
  SocketAddress() = default;
  explicit SocketAddress(const Endpoint& endpoint);

  sockaddr* get() { return &storage_.any; }
  const sockaddr* get() const { return &storage_.any; }
  socklen_t size() const;

 private:
  union {
    sockaddr_in6 ipv6;
    sockaddr_in ipv4;
    sockaddr any;
  } storage_{};
};

}  // namespace hutch::network
