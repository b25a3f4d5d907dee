#include "network/address.h"

#include <arpa/inet.h>

#include <algorithm>
#include <cstring>

#include "base/fail.h"
#include "base/text.h"

namespace hutch::network {
namespace {

constexpr std::array<uint8_t, 12> kMappedPrefix = {0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0xff, 0xff};
constexpr unsigned kMappedBits = 8 * kMappedPrefix.size();

}  // namespace

Address::Address(Bytes bytes) {
  std::ranges::copy(kMappedPrefix, bytes_.begin());
  std::ranges::copy(bytes, mutable_bytes_of(bytes_).last(bytes.size()).begin());
}

std::optional<Address> Address::parse(std::string_view text) {
  const std::string terminated(text);
  if (text.find('\0') != std::string_view::npos) {
    return std::nullopt;
  }
  if (in_addr ipv4{}; ::inet_pton(AF_INET, terminated.c_str(), &ipv4) == 1) {
    return Address(bytes_of(ipv4));
  }
  if (in6_addr ipv6{}; ::inet_pton(AF_INET6, terminated.c_str(), &ipv6) == 1) {
    return Address(bytes_of(ipv6));
  }
  return std::nullopt;
}

bool Address::is_ipv4() const {
  return std::ranges::equal(std::span(bytes_).first<kMappedPrefix.size()>(), kMappedPrefix);
}

Bytes Address::bytes() const {
  return bytes_of(bytes_).subspan(is_ipv4() ? kMappedPrefix.size() : 0);
}

std::string Address::text() const {
  std::array<char, INET6_ADDRSTRLEN> buffer{};
  return ::inet_ntop(family(), bytes().data(), buffer.data(), buffer.size());
}

Address Address::truncated(unsigned length) const {
  Address result = *this;
  unsigned left = length + (is_ipv4() ? kMappedBits : 0);
  for (uint8_t& byte : result.bytes_) {
    const unsigned kept = std::min(left, 8U);
    byte &= 0xff00U >> kept;
    left -= kept;
  }
  return result;
}

std::optional<Prefix> Prefix::parse(std::string_view text) {
  const size_t slash = text.find('/');
  const std::string_view address_text = text.substr(0, slash);
  const std::optional<Address> address = Address::parse(address_text);
  if (!address) {
    return std::nullopt;
  }
  if (slash == std::string_view::npos) {
    return only(*address);
  }
  const bool is_mapped = address->is_ipv4() && address_text.find(':') != std::string_view::npos;
  const unsigned skipped = is_mapped ? kMappedBits : 0;
  const std::optional<unsigned> length = parse_integer<unsigned>(text.substr(slash + 1));
  if (!length || *length < skipped || *length - skipped > address->bit_count()) {
    return std::nullopt;
  }
  return Prefix{*address, static_cast<uint8_t>(*length - skipped)};
}

Prefix Prefix::only(const Address& address) {
  return {address, static_cast<uint8_t>(address.bit_count())};
}

bool Prefix::contains(const Address& other) const {
  return other.is_ipv4() == address.is_ipv4() &&
         other.truncated(length) == address.truncated(length);
}

bool Prefix::contains(const Prefix& other) const {
  return other.length >= length && contains(other.address);
}

std::string Prefix::text() const {
  return fmt::format("{}/{}", address.text(), length);
}

Endpoint Endpoint::from(const sockaddr& address) {
  if (address.sa_family == AF_INET) {
    const auto& ipv4 = reinterpret_cast<const sockaddr_in&>(address);
    return {Address(bytes_of(ipv4.sin_addr)), ntohs(ipv4.sin_port)};
  }
  const auto& ipv6 = reinterpret_cast<const sockaddr_in6&>(address);
  return {Address(bytes_of(ipv6.sin6_addr)), ntohs(ipv6.sin6_port)};
}

Endpoint Endpoint::local_end_of(int socket) {
  SocketAddress address;
  socklen_t size = address.size();
  check(::getsockname(socket, address.get(), &size), "read a socket's address");
  return from(*address.get());
}

std::string Endpoint::text() const {
  return address.is_ipv4() ? fmt::format("{}:{}", address.text(), port)
                           : fmt::format("[{}]:{}", address.text(), port);
}

SocketAddress::SocketAddress(const Endpoint& endpoint) {
  const Bytes address = endpoint.address.bytes();
  if (endpoint.address.is_ipv4()) {
    storage_.ipv4 = {.sin_family = AF_INET, .sin_port = htons(endpoint.port)};
    std::memcpy(&storage_.ipv4.sin_addr, address.data(), sizeof(in_addr));
  } else {
    storage_.ipv6 = {.sin6_family = AF_INET6, .sin6_port = htons(endpoint.port)};
    std::memcpy(&storage_.ipv6.sin6_addr, address.data(), sizeof(in6_addr));
  }
}

socklen_t SocketAddress::size() const {
  return storage_.any.sa_family == AF_INET ? sizeof(sockaddr_in) : sizeof(sockaddr_in6);
}

}  // namespace hutch::network
