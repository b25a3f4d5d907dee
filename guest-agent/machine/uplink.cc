#include "guest-agent/machine/uplink.h"

#include <arpa/inet.h>
#include <net/ethernet.h>
#include <net/if.h>
#include <net/if_arp.h>
#include <net/route.h>
#include <sys/ioctl.h>
#include <sys/stat.h>

// This needs <arpa/inet.h> before it.
#include <linux/ipv6.h>

#include <bit>

#include "base/fail.h"
#include "base/file.h"
#include "guest-agent/files/paths.h"
#include "guest-agent/machine/console.h"
#include "guest-agent/machine/tcp_sockets.h"
#include "guest-agent/protocol/network_plan.h"

namespace hutch::agent {
namespace {

constexpr const char* kDevice = "eth0";
constexpr const char* kResolverFile = "/etc/resolv.conf";

Fd make_socket(int family) {
  return Fd(check(::socket(family, SOCK_DGRAM | SOCK_CLOEXEC, 0), "make a socket"));
}

template <typename Raw>
Raw parse_address(int family, std::string_view text) {
  Raw raw{};
  ::inet_pton(family, std::string(text).c_str(), &raw);
  return raw;
}

ifreq device_request() {
  ifreq request{};
  std::string_view(kDevice).copy(request.ifr_name, IFNAMSIZ - 1);
  return request;
}

int device_index(const Fd& socket) {
  ifreq request = device_request();
  check(::ioctl(socket.get(), SIOCGIFINDEX, &request), "find {}", kDevice);
  return request.ifr_ifindex;
}

void set_flags(const Fd& socket, short flags) {
  ifreq request = device_request();
  request.ifr_flags = flags;
  check(::ioctl(socket.get(), SIOCSIFFLAGS, &request), "set the flags of {}", kDevice);
}

void set_mtu(const Fd& socket, int mtu) {
  ifreq request = device_request();
  request.ifr_mtu = mtu;
  check(::ioctl(socket.get(), SIOCSIFMTU, &request), "set the MTU of {}", kDevice);
}

// With no ARP and no link-local address, the device sends nothing of its own accord.
void bring_up(const Fd& socket) {
  write_file(fmt::format("/proc/sys/net/ipv6/conf/{}/addr_gen_mode", kDevice), "1");
  set_mtu(socket, kLinkMtu);
  set_flags(socket, IFF_UP | IFF_NOARP);
}

sockaddr to_sockaddr(in_addr address) {
  return std::bit_cast<sockaddr>(sockaddr_in{.sin_family = AF_INET, .sin_addr = address});
}

void set_ipv4_address(const Fd& socket, std::string_view address, uint8_t prefix_length) {
  ifreq request = device_request();
  request.ifr_addr = to_sockaddr(parse_address<in_addr>(AF_INET, address));
  check(::ioctl(socket.get(), SIOCSIFADDR, &request), "give {} its IPv4 address", kDevice);
  request.ifr_addr = to_sockaddr({htonl(uint64_t{UINT32_MAX} << (32 - prefix_length))});
  check(::ioctl(socket.get(), SIOCSIFNETMASK, &request), "give {} its netmask", kDevice);
}

// The prefixes are /32 and /128, so that the kernel adds no subnet route, and removing the default
// routes unplugs the guest.
void add_addresses(const Fd& ipv4, const Fd& ipv6) {
  set_ipv4_address(ipv4, kLinkIpv4.guest, 32);
  const in6_ifreq request{.ifr6_addr = parse_address<in6_addr>(AF_INET6, kLinkIpv6.guest),
                          .ifr6_prefixlen = 128,
                          .ifr6_ifindex = device_index(ipv6)};
  check(::ioctl(ipv6.get(), SIOCSIFADDR, &request), "give {} its IPv6 address", kDevice);
}

// Replaces the file, and does not write through it: an image's resolv.conf is often a link to a
// file that only its usual init would make.
void write_resolver_file(const std::vector<std::string>& name_servers) {
  std::string text;
  for (const std::string& server : name_servers) {
    text += fmt::format("nameserver {}\n", server);
  }
  make_directories("/etc");
  replace_file(kResolverFile, text, Durability::kCached);
  ::chmod(kResolverFile, 0644);
}

}  // namespace

Uplink::Uplink() : ipv4_(make_socket(AF_INET)), ipv6_(make_socket(AF_INET6)) {
  attempt("set up the network", [&] {
    bring_up(ipv4_);
    add_addresses(ipv4_, ipv6_);
  });
  attempt("name the name server", [] { write_resolver_file({std::string(kLinkIpv4.gateway)}); });
}

// The ioctls fail only if root in the guest has changed the routes itself.
void Uplink::set_plugged(bool plugged) {
  if (std::exchange(is_plugged_, plugged) == plugged) {
    return;
  }
  attempt("change the default routes", [&] {
    const unsigned long change = plugged ? SIOCADDRT : SIOCDELRT;
    std::string device = kDevice;
    const rtentry route4{.rt_dst = {AF_INET}, .rt_flags = RTF_UP, .rt_dev = device.data()};
    const in6_rtmsg route6{.rtmsg_flags = RTF_UP, .rtmsg_ifindex = device_index(ipv6_)};
    check(::ioctl(ipv4_.get(), change, &route4), "change the IPv4 route");
    check(::ioctl(ipv6_.get(), change, &route6), "change the IPv6 route");
  });
}

void Uplink::join(const SharedLink& link) {
  if (joined_ == link) {
    return;
  }
  // Taking the device down also drops its routes and its IPv6 address.
  set_flags(ipv4_, 0);
  ifreq request = device_request();
  request.ifr_hwaddr.sa_family = ARPHRD_ETHER;
  link.mac.copy(request.ifr_hwaddr.sa_data, kLinkMac.size());
  check(::ioctl(ipv4_.get(), SIOCSIFHWADDR, &request), "give {} its MAC address", kDevice);
  set_mtu(ipv4_, ETHERMTU);
  set_flags(ipv4_, IFF_UP | IFF_MULTICAST);
  set_ipv4_address(ipv4_, link.address, link.prefix_length);
  if (!link.router.empty()) {
    const rtentry route{.rt_dst = {AF_INET},
                        .rt_gateway = to_sockaddr(parse_address<in_addr>(AF_INET, link.router)),
                        .rt_flags = RTF_UP | RTF_GATEWAY};
    check(::ioctl(ipv4_.get(), SIOCADDRT, &route), "add a route through {}", link.router);
  }
  write_resolver_file(link.name_servers);
  joined_ = link;
}

void Uplink::abort_connections() {
  attempt("abort old connections", [&] {
    // Listing sockets touches every page of the kernel's TCP hash table. Skip it if no packet has
    // arrived since last time, since then no connection can have been made.
    const std::string count =
        read_file(fmt::format("/sys/class/net/{}/statistics/rx_packets", kDevice));
    if (std::exchange(packets_received_, count) != count) {
      abort_connections_from(
          {parse_address<in6_addr>(AF_INET6, fmt::format("::ffff:{}", kLinkIpv4.guest)),
           parse_address<in6_addr>(AF_INET6, kLinkIpv6.guest)});
    }
  });
}

}  // namespace hutch::agent
