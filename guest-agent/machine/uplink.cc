#include "guest-agent/machine/uplink.h"

#include <arpa/inet.h>
#include <net/if.h>
#include <net/route.h>
#include <sys/ioctl.h>
#include <sys/stat.h>

// This needs <arpa/inet.h> before it.
#include <linux/ipv6.h>

#include <cstring>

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

// With no ARP and no link-local address, it sends nothing of its own accord.
void bring_up(const Fd& socket) {
  write_file(fmt::format("/proc/sys/net/ipv6/conf/{}/addr_gen_mode", kDevice), "1");
  ifreq request = device_request();
  request.ifr_flags = IFF_UP | IFF_NOARP;
  check(::ioctl(socket.get(), SIOCSIFFLAGS, &request), "bring up {}", kDevice);
}

// Each address stands alone, so that the default routes are the only ones.
void add_addresses(const Fd& ipv4, const Fd& ipv6) {
  const auto set = [&](unsigned long what, std::string_view text) {
    const sockaddr_in address{.sin_family = AF_INET,
                              .sin_addr = parse_address<in_addr>(AF_INET, text)};
    ifreq request = device_request();
    std::memcpy(&request.ifr_addr, &address, sizeof address);
    check(::ioctl(ipv4.get(), what, &request), "give {} its IPv4 address", kDevice);
  };
  set(SIOCSIFADDR, kLinkIpv4.guest);
  set(SIOCSIFNETMASK, "255.255.255.255");

  const in6_ifreq request{.ifr6_addr = parse_address<in6_addr>(AF_INET6, kLinkIpv6.guest),
                          .ifr6_prefixlen = 128,
                          .ifr6_ifindex = device_index(ipv6)};
  check(::ioctl(ipv6.get(), SIOCSIFADDR, &request), "give {} its IPv6 address", kDevice);
}

// An image's own is often a link to a file that only its usual init would make.
void write_resolver_file() {
  make_directories("/etc");
  replace_file(kResolverFile, fmt::format("nameserver {}\n", kLinkIpv4.gateway),
               Durability::kCached);
  ::chmod(kResolverFile, 0644);
}

}  // namespace

Uplink::Uplink() : ipv4_(make_socket(AF_INET)), ipv6_(make_socket(AF_INET6)) {
  attempt("set up the network", [&] {
    bring_up(ipv4_);
    add_addresses(ipv4_, ipv6_);
  });
  attempt("name the name server", write_resolver_file);
}

// These fail only where root in the guest has arranged things in its own way.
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

void Uplink::abort_connections() {
  attempt("abort old connections", [&] {
    // The search touches every page of the kernel's table, and most guests have no need of it.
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
