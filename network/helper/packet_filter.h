#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "network/address.h"
#include "network/netlink.h"

// The subset of nf_tables that a sandbox's link needs. libnftables would take the same rules as
// text, but it is under the GPL, and so cannot be part of a static hutch-net.

namespace hutch::network {

// Builds one rule: any number of matches, and then one action. Each comment gives the same in the
// syntax of nft(8).
class FilterRule {
 public:
  FilterRule();

  // ip saddr != ADDRESS, or ip6
  FilterRule& not_from(const Address& address);
  // ip daddr ADDRESS, or ip6
  FilterRule& to(const Address& address);
  // meta l4proto NUMBER
  FilterRule& protocol(uint8_t number);
  // icmp type TYPE, or icmpv6
  FilterRule& icmp(int family, uint8_t type);

  // tproxy to :PORT accept
  NetlinkRequest divert_to(uint16_t port);
  NetlinkRequest accept();
  NetlinkRequest drop();
  // reject with icmpx type admin-prohibited
  NetlinkRequest reject();

 private:
  struct Attribute {
    uint16_t type = 0;
    uint32_t value = 0;
  };

  void add_expression(std::string_view name, const std::vector<Attribute>& numbers,
                      const std::function<void()>& add_more = {});
  void match_family(int family);
  void load_packet_bytes(uint32_t header, uint32_t offset, uint32_t size);
  void compare(uint32_t operation, Bytes value);
  NetlinkRequest end_with_verdict(uint32_t verdict);
  NetlinkRequest end();

  NetlinkRequest request_;
  nlattr* expressions_;
};

// Gives this thread's network namespace one chain with these rules:
//   type filter hook prerouting priority mangle; policy drop;
void filter_arriving_packets(std::vector<NetlinkRequest> rules);

}  // namespace hutch::network
