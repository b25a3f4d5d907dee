#include "network/helper/namespace.h"

#include <linux/rtnetlink.h>
#include <net/if.h>
#include <sched.h>

#include <system_error>

#include "base/fail.h"
#include "base/privileges.h"
#include "hutch/fd.h"
#include "network/helper/packet_filter.h"
#include "network/socket.h"

namespace hutch::network {
namespace {

constexpr uint16_t kCreate = NLM_F_CREATE | NLM_F_REPLACE;

Netlink enter_new_namespace() {
  // Making and configuring a network namespace needs these capabilities. A new user namespace
  // grants them, so only the first call makes one.
  const bool is_capable = has_capabilities({CAP_SYS_ADMIN, CAP_NET_ADMIN});
  if (::unshare(is_capable ? CLONE_NEWNET : CLONE_NEWUSER | CLONE_NEWNET) < 0) {
    fail_on_host("cannot make a network namespace: " + std::generic_category().message(errno),
                 "Allow this user to make user namespaces, and check the limits in /proc/sys/user");
  }
  return Netlink(NETLINK_ROUTE);
}

int index_of(const std::string& device) {
  const unsigned index = ::if_nametoindex(device.c_str());
  if (index == 0) {
    fail_errno(errno, "find the device " + device);
  }
  return static_cast<int>(index);
}

NetlinkRequest change_flags(const std::string& device, unsigned flags) {
  const ifinfomsg header{.ifi_index = index_of(device), .ifi_flags = flags, .ifi_change = flags};
  return {RTM_SETLINK, 0, bytes_of(header)};
}

// With ipv6.disable=1, socket() fails. With ipv6.disable_ipv6=1, socket() works but no device in a
// new namespace gets an IPv6 address, so bind() fails.
bool has_ipv6_loopback() {
  const Fd socket(::socket(AF_INET6, SOCK_DGRAM | SOCK_CLOEXEC, 0));
  const SocketAddress loopback({Address::of("::1"), 0});
  return socket && ::bind(socket.get(), loopback.get(), loopback.size()) == 0;
}

}  // namespace

Namespace::Namespace() : netlink_(enter_new_namespace()) {
  NetlinkRequest loopback = change_flags("lo", IFF_UP);
  netlink_.require(loopback, "bring up the loopback device");
  has_ipv6_ = has_ipv6_loopback();
}

void Namespace::bring_up(const std::string& device, Bytes mac) {
  NetlinkRequest quiet = change_flags(device, IFF_NOARP);
  if (!mac.empty()) {
    quiet.put(IFLA_ADDRESS, mac);
  }
  if (has_ipv6_) {
    const uint8_t mode = IN6_ADDR_GEN_MODE_NONE;
    quiet.nest(IFLA_AF_SPEC, [&] {
      quiet.nest(AF_INET6, [&] { quiet.put(IFLA_INET6_ADDR_GEN_MODE, bytes_of(mode)); });
    });
  }
  // A device whose MTU is too small for IPv6 has no such settings.
  if (const int error_number = netlink_.ask(quiet);
      error_number != 0 && error_number != EAFNOSUPPORT) {
    fail_errno(error_number, "set up " + device);
  }
  NetlinkRequest up = change_flags(device, IFF_UP);
  netlink_.require(up, "bring up " + device);
}

void Namespace::set_mtu(const std::string& device, uint32_t mtu) {
  NetlinkRequest request = change_flags(device, 0);
  request.put(IFLA_MTU, bytes_of(mtu));
  netlink_.require(request, "set the MTU of " + device);
}

void Namespace::add_address(const std::string& device, const Prefix& address) {
  const ifaddrmsg header{.ifa_family = static_cast<uint8_t>(address.address.family()),
                         .ifa_prefixlen = address.length,
                         .ifa_flags = IFA_F_NODAD,
                         .ifa_index = static_cast<uint32_t>(index_of(device))};
  NetlinkRequest request(RTM_NEWADDR, kCreate, bytes_of(header));
  request.put(IFA_LOCAL, address.address.bytes());
  netlink_.require(request, fmt::format("give {} the address {}", device, address.text()));
}

void Namespace::add_default_route(const std::string& device, int family, uint8_t type) {
  const uint8_t scope = type == RTN_LOCAL ? RT_SCOPE_HOST : RT_SCOPE_LINK;
  const rtmsg header{.rtm_family = static_cast<uint8_t>(family),
                     .rtm_table = RT_TABLE_MAIN,
                     .rtm_protocol = RTPROT_STATIC,
                     .rtm_scope = scope,
                     .rtm_type = type};
  NetlinkRequest request(RTM_NEWROUTE, kCreate, bytes_of(header));
  request.put(RTA_OIF, bytes_of(index_of(device)));
  netlink_.require(request, "add a default route to " + device);
}

// NOLINTNEXTLINE(readability-convert-member-functions-to-static): the object is the proof.
void Namespace::load_rules(std::vector<NetlinkRequest> rules) const {
  filter_arriving_packets(std::move(rules));
}

}  // namespace hutch::network
