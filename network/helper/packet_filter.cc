#include "network/helper/packet_filter.h"

#include <arpa/inet.h>
#include <linux/netfilter.h>
#include <linux/netfilter/nf_tables.h>
#include <linux/netfilter/nfnetlink.h>
#include <netinet/ip.h>
#include <netinet/ip6.h>

#include "base/fail.h"

namespace hutch::network {
namespace {

constexpr std::string_view kTable = "hutch";
constexpr std::string_view kChain = "from_guest";
constexpr int32_t kManglePriority = -150;
constexpr size_t kCapacity = 1024;

// Every match loads a value into this register, and then compares it.
constexpr uint32_t kRegister = NFT_REG_1;

NetlinkRequest creation(uint16_t type) {
  const nfgenmsg header{.nfgen_family = NFPROTO_INET};
  return {static_cast<uint16_t>(NFNL_SUBSYS_NFTABLES << 8 | type), NLM_F_CREATE | NLM_F_APPEND,
          bytes_of(header), kCapacity};
}

NetlinkRequest batch_mark(uint16_t type) {
  return {type, 0, bytes_of(nfgenmsg{.res_id = htons(NFNL_SUBSYS_NFTABLES)})};
}

// nf_tables takes its numbers in network order.
void put_number(NetlinkRequest& request, uint16_t type, uint32_t value) {
  request.put(type, bytes_of(htonl(value)));
}

NetlinkRequest make_table() {
  NetlinkRequest table = creation(NFT_MSG_NEWTABLE);
  table.put_text(NFTA_TABLE_NAME, kTable);
  return table;
}

NetlinkRequest make_chain() {
  NetlinkRequest chain = creation(NFT_MSG_NEWCHAIN);
  chain.put_text(NFTA_CHAIN_TABLE, kTable);
  chain.put_text(NFTA_CHAIN_NAME, kChain);
  chain.put_text(NFTA_CHAIN_TYPE, "filter");
  chain.nest(NFTA_CHAIN_HOOK, [&] {
    put_number(chain, NFTA_HOOK_HOOKNUM, NF_INET_PRE_ROUTING);
    put_number(chain, NFTA_HOOK_PRIORITY, kManglePriority);
  });
  put_number(chain, NFTA_CHAIN_POLICY, NF_DROP);
  return chain;
}

}  // namespace

FilterRule::FilterRule() : request_(creation(NFT_MSG_NEWRULE)) {
  request_.put_text(NFTA_RULE_TABLE, kTable);
  request_.put_text(NFTA_RULE_CHAIN, kChain);
  expressions_ = request_.begin_nest(NFTA_RULE_EXPRESSIONS);
}

FilterRule& FilterRule::not_from(const Address& address) {
  const bool is_ipv4 = address.family() == AF_INET;
  match_family(address.family());
  load_packet_bytes(NFT_PAYLOAD_NETWORK_HEADER,
                    is_ipv4 ? offsetof(iphdr, saddr) : offsetof(ip6_hdr, ip6_src),
                    address.bytes().size());
  compare(NFT_CMP_NEQ, address.bytes());
  return *this;
}

FilterRule& FilterRule::to(const Address& address) {
  const bool is_ipv4 = address.family() == AF_INET;
  match_family(address.family());
  load_packet_bytes(NFT_PAYLOAD_NETWORK_HEADER,
                    is_ipv4 ? offsetof(iphdr, daddr) : offsetof(ip6_hdr, ip6_dst),
                    address.bytes().size());
  compare(NFT_CMP_EQ, address.bytes());
  return *this;
}

FilterRule& FilterRule::protocol(uint8_t number) {
  add_expression("meta", {{NFTA_META_KEY, NFT_META_L4PROTO}, {NFTA_META_DREG, kRegister}});
  compare(NFT_CMP_EQ, bytes_of(number));
  return *this;
}

FilterRule& FilterRule::icmp(int family, uint8_t type) {
  match_family(family);
  protocol(family == AF_INET ? int{IPPROTO_ICMP} : IPPROTO_ICMPV6);
  load_packet_bytes(NFT_PAYLOAD_TRANSPORT_HEADER, 0, sizeof type);
  compare(NFT_CMP_EQ, bytes_of(type));
  return *this;
}

NetlinkRequest FilterRule::divert_to(uint16_t port) {
  add_expression("immediate", {{NFTA_IMMEDIATE_DREG, kRegister}}, [&] {
    request_.nest(NFTA_IMMEDIATE_DATA,
                  [&] { request_.put(NFTA_DATA_VALUE, bytes_of(htons(port))); });
  });
  add_expression("tproxy",
                 {{NFTA_TPROXY_FAMILY, NFPROTO_UNSPEC}, {NFTA_TPROXY_REG_PORT, kRegister}});
  return accept();
}

NetlinkRequest FilterRule::accept() {
  return end_with_verdict(NF_ACCEPT);
}

NetlinkRequest FilterRule::drop() {
  return end_with_verdict(NF_DROP);
}

NetlinkRequest FilterRule::reject() {
  add_expression("reject", {{NFTA_REJECT_TYPE, NFT_REJECT_ICMPX_UNREACH}}, [&] {
    request_.put(NFTA_REJECT_ICMP_CODE, bytes_of(uint8_t{NFT_REJECT_ICMPX_ADMIN_PROHIBITED}));
  });
  return end();
}

void FilterRule::add_expression(std::string_view name, const std::vector<Attribute>& numbers,
                                const std::function<void()>& add_more) {
  request_.nest(NFTA_LIST_ELEM, [&] {
    request_.put_text(NFTA_EXPR_NAME, name);
    request_.nest(NFTA_EXPR_DATA, [&] {
      for (const auto& [type, value] : numbers) {
        put_number(request_, type, value);
      }
      if (add_more) {
        add_more();
      }
    });
  });
}

void FilterRule::match_family(int family) {
  add_expression("meta", {{NFTA_META_KEY, NFT_META_NFPROTO}, {NFTA_META_DREG, kRegister}});
  const uint8_t number = family == AF_INET ? NFPROTO_IPV4 : NFPROTO_IPV6;
  compare(NFT_CMP_EQ, bytes_of(number));
}

void FilterRule::load_packet_bytes(uint32_t header, uint32_t offset, uint32_t size) {
  add_expression("payload", {{NFTA_PAYLOAD_DREG, kRegister},
                             {NFTA_PAYLOAD_BASE, header},
                             {NFTA_PAYLOAD_OFFSET, offset},
                             {NFTA_PAYLOAD_LEN, size}});
}

void FilterRule::compare(uint32_t operation, Bytes value) {
  add_expression("cmp", {{NFTA_CMP_SREG, kRegister}, {NFTA_CMP_OP, operation}}, [&] {
    request_.nest(NFTA_CMP_DATA, [&] { request_.put(NFTA_DATA_VALUE, value); });
  });
}

NetlinkRequest FilterRule::end_with_verdict(uint32_t verdict) {
  add_expression("immediate", {{NFTA_IMMEDIATE_DREG, NFT_REG_VERDICT}}, [&] {
    request_.nest(NFTA_IMMEDIATE_DATA, [&] {
      request_.nest(NFTA_DATA_VERDICT, [&] { put_number(request_, NFTA_VERDICT_CODE, verdict); });
    });
  });
  return end();
}

NetlinkRequest FilterRule::end() {
  request_.end_nest(expressions_);
  return std::move(request_);
}

void filter_arriving_packets(std::vector<NetlinkRequest> rules) {
  std::vector<NetlinkRequest> batch{batch_mark(NFNL_MSG_BATCH_BEGIN), make_table(), make_chain()};
  std::ranges::move(rules, std::back_inserter(batch));
  batch.push_back(batch_mark(NFNL_MSG_BATCH_END));
  // Ask only for the last rule's acknowledgement. The kernel reports errors unasked, and before
  // that acknowledgement, so one answer covers the batch.
  for (NetlinkRequest& request : batch) {
    if (&request != &batch[batch.size() - 2]) {
      request.message()->nlmsg_flags &= ~NLM_F_ACK;
    }
  }
  try {
    if (const int error_number = Netlink(NETLINK_NETFILTER).ask_together(batch)) {
      fail_errno(error_number, "load packet rules");
    }
  } catch (const Error& error) {
    fail_on_host(error.what(), "Run `sudo modprobe -a nf_tables nft_tproxy nft_reject_inet`");
  }
}

}  // namespace hutch::network
