#include "network/helper/make_link.h"

#include <linux/filter.h>
#include <linux/if_tun.h>
#include <linux/rtnetlink.h>
#include <net/if.h>
#include <netinet/icmp6.h>
#include <netinet/ip_icmp.h>
#include <netinet/tcp.h>
#include <sys/ioctl.h>

#include "base/file.h"
#include "base/size.h"
#include "guest-agent/protocol/network_plan.h"
#include "network/helper/namespace.h"
#include "network/helper/packet_filter.h"
#include "network/socket.h"

namespace hutch::network {
namespace {

constexpr const char* kDevice = "guest";
constexpr uint16_t kListenPort = 1;
constexpr int kBacklog = 1024;
constexpr int kUdpChecksumOffset = 6;

// A local default route makes every address the namespace's own, and TPROXY hands each packet,
// whatever its port, to the gateway's sockets unchanged (the kernel's
// Documentation/networking/tproxy.rst). So there is no NAT and no connection tracking.
std::vector<NetlinkRequest> link_rules() {
  return {
      FilterRule().not_from(Address::of(kLinkIpv4.guest)).drop(),
      FilterRule().not_from(Address::of(kLinkIpv6.guest)).drop(),
      FilterRule().protocol(IPPROTO_TCP).divert_to(kListenPort),
      FilterRule().protocol(IPPROTO_UDP).divert_to(kListenPort),
      FilterRule().to(Address::of(kLinkIpv4.gateway)).icmp(AF_INET, ICMP_ECHO).accept(),
      FilterRule().to(Address::of(kLinkIpv6.gateway)).icmp(AF_INET6, ICMP6_ECHO_REQUEST).accept(),
      FilterRule().icmp(AF_INET, ICMP_DEST_UNREACH).drop(),
      FilterRule().icmp(AF_INET6, ICMP6_DST_UNREACH).drop(),
      FilterRule().reject(),
  };
}

Fd open_tap() {
  Fd tap(::open("/dev/net/tun", O_RDWR | O_NONBLOCK | O_CLOEXEC));
  if (!tap) {
    fail_on_host("cannot open /dev/net/tun: " + std::generic_category().message(errno),
                 "Run `sudo modprobe tun`. A container needs `--device /dev/net/tun`");
  }
  ifreq request{};
  request.ifr_flags = IFF_TAP | IFF_NO_PI | IFF_VNET_HDR;
  std::string_view(kDevice).copy(request.ifr_name, IFNAMSIZ - 1);
  check(::ioctl(tap.get(), TUNSETIFF, &request), "make a TAP device");
  return tap;
}

// IP_TRANSPARENT lets a socket receive for, and send from, addresses that are not local (ip(7)).
Fd make_transparent_socket(int family, int type, int protocol = 0) {
  Fd socket = make_socket(family, type, protocol);
  if (family == AF_INET) {
    set_option(socket.get(), SOL_IP, IP_TRANSPARENT, 1);
  } else {
    set_option(socket.get(), SOL_IPV6, IPV6_TRANSPARENT, 1);
  }
  return socket;
}

Fd make_bound_socket(int family, int type) {
  Fd socket = make_transparent_socket(family, type);
  if (family == AF_INET6) {
    set_option(socket.get(), SOL_IPV6, IPV6_V6ONLY, 1);
  }
  const SocketAddress any({Address::of(family == AF_INET ? "0.0.0.0" : "::"), kListenPort});
  check(::bind(socket.get(), any.get(), any.size()), "bind the gateway's socket");
  return socket;
}

// Connections inherit these options.
Fd make_listener(int family) {
  Fd socket = make_bound_socket(family, SOCK_STREAM);
  set_option(socket.get(), SOL_TCP, TCP_NODELAY, 1);
  // A guest that stops reading ties up little of the host's memory.
  set_option(socket.get(), SOL_TCP, TCP_NOTSENT_LOWAT, int{256 * kKiB});
  // Closing resets the connection, unless the gateway has turned this off for a clean end. So the
  // guest never takes a cut stream for a complete one, even if the supervisor is killed.
  set_option(socket.get(), SOL_SOCKET, SO_LINGER, linger{.l_onoff = 1, .l_linger = 0});
  check(::listen(socket.get(), kBacklog), "listen for the guest's connections");
  return socket;
}

// A raw socket also gets a copy of every packet of its protocol, unless a filter drops them.
Fd make_sender(int family, int protocol) {
  Fd socket = make_transparent_socket(family, SOCK_RAW, protocol);
  sock_filter drop_all = BPF_STMT(BPF_RET | BPF_K, 0);
  set_option(socket.get(), SOL_SOCKET, SO_ATTACH_FILTER, sock_fprog{1, &drop_all});
  return socket;
}

LinkSockets serve_family(Namespace& space, const LinkAddresses& addresses) {
  const Address gateway = Address::of(addresses.gateway);
  const int family = gateway.family();
  space.add_address(kDevice, {gateway, addresses.prefix_length});
  space.add_default_route("lo", family, RTN_LOCAL);

  LinkSockets sockets{
      .tcp = make_listener(family),
      .udp = make_bound_socket(family, SOCK_DGRAM),
      .udp_to_guest = make_sender(family, IPPROTO_UDP),
      .icmp_to_guest = make_sender(family, family == AF_INET ? int{IPPROTO_ICMP} : IPPROTO_ICMPV6),
  };
  if (family == AF_INET) {
    set_option(sockets.udp.get(), SOL_IP, IP_RECVORIGDSTADDR, 1);
  } else {
    set_option(sockets.udp.get(), SOL_IPV6, IPV6_RECVORIGDSTADDR, 1);
    set_option(sockets.udp_to_guest.get(), SOL_IPV6, IPV6_CHECKSUM, kUdpChecksumOffset);
  }
  return sockets;
}

}  // namespace

Link make_link() {
  Namespace space;
  space.load_rules(link_rules());
  Link link{.tap = open_tap()};
  space.set_mtu(kDevice, kLinkMtu);
  space.bring_up(kDevice, bytes_of(kLinkMac));
  link.ipv4 = serve_family(space, kLinkIpv4);
  if (space.has_ipv6()) {
    link.ipv6 = serve_family(space, kLinkIpv6);
  }
  return link;
}

}  // namespace hutch::network
