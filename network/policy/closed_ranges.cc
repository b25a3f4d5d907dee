#include "network/policy/closed_ranges.h"

#include <algorithm>
#include <vector>

namespace hutch::network {
namespace {

constexpr std::string_view kMetadata = "a cloud's metadata service";
constexpr std::string_view kPrivate = "a private address";
constexpr std::string_view kLinkLocal = "a link-local address";
constexpr std::string_view kLoopback = "the host's loopback";
constexpr std::string_view kReserved = "a reserved address";

// Narrow ranges come before those that hold them.
const std::vector<ClosedRange>& closed_ranges() {
  static const std::vector<ClosedRange> kRanges = {
      {Prefix::of("169.254.169.254"), kMetadata},
      {Prefix::of("169.254.170.2"), kMetadata},
      {Prefix::of("168.63.129.16"), kMetadata},
      {Prefix::of("100.100.100.200"), kMetadata},
      {Prefix::of("fd00:ec2::254"), kMetadata},
      {Prefix::of("fd20:ce::254"), kMetadata},
      {Prefix::of("0.0.0.0/8"), kReserved},
      {Prefix::of("10.0.0.0/8"), kPrivate},
      {Prefix::of("100.64.0.0/10"), kPrivate},
      {Prefix::of("127.0.0.0/8"), kLoopback},
      {Prefix::of("169.254.0.0/16"), kLinkLocal},
      {Prefix::of("172.16.0.0/12"), kPrivate},
      {Prefix::of("192.0.0.0/24"), kReserved},
      {Prefix::of("192.168.0.0/16"), kPrivate},
      {Prefix::of("198.18.0.0/15"), kPrivate},
      {Prefix::of("224.0.0.0/3"), kReserved},
      {Prefix::of("::1"), kLoopback},
      {Prefix::of("fc00::/7"), kPrivate},
      {Prefix::of("fe80::/10"), kLinkLocal},
      // Teredo and 6to4 carry an IPv4 address inside them.
      {Prefix::of("2001::/32"), kReserved},
      {Prefix::of("2002::/16"), kReserved},
      // All the rest that lies outside 2000::/3, the global unicast range.
      {Prefix::of("::/3"), kReserved},
      {Prefix::of("4000::/2"), kReserved},
      {Prefix::of("8000::/1"), kReserved},
  };
  return kRanges;
}

}  // namespace

std::optional<ClosedRange> find_closed_range(const Prefix& addresses, bool is_this_host) {
  if (is_this_host) {
    return ClosedRange{addresses, "the host itself"};
  }
  const auto found = std::ranges::find_if(
      closed_ranges(), [&](const ClosedRange& range) { return range.prefix.contains(addresses); });
  if (found == closed_ranges().end()) {
    return std::nullopt;
  }
  return *found;
}

bool ClosedAddress::is_opened_by(const std::vector<Rule>& rules,
                                 std::optional<uint16_t> port) const {
  return std::ranges::any_of(
      rules, [&](const Rule& rule) { return rule.opens(range.prefix, address, port); });
}

std::optional<ClosedAddress> find_closed_address(const Address& address, bool is_this_host) {
  const Address target = final_address(address);
  const std::optional<ClosedRange> range = find_closed_range(Prefix::only(target), is_this_host);
  return range ? std::optional(ClosedAddress{target, *range}) : std::nullopt;
}

bool is_loopback(const Address& address) {
  const std::optional<ClosedRange> range = find_closed_range(Prefix::only(address));
  return range && range->description == kLoopback;
}

Address final_address(const Address& address) {
  static const Prefix kNat64 = Prefix::of("64:ff9b::/96");
  return kNat64.contains(address) ? Address(address.bytes().last(4)) : address;
}

}  // namespace hutch::network
