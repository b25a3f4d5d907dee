#include "guest-agent/machine/tcp_sockets.h"

#include <linux/inet_diag.h>
#include <linux/netlink.h>
#include <linux/sock_diag.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>

#include "base/fail.h"
#include "base/io.h"

// See sock_diag(7).

namespace hutch::agent {
namespace {

// The states in which a socket still expects data. In the others the peer has finished, so a reader
// reaches the end by itself.
constexpr uint32_t kOpenStates = 1 << TCP_ESTABLISHED | 1 << TCP_FIN_WAIT1 | 1 << TCP_FIN_WAIT2;

void send_request(const Fd& netlink, uint16_t type, uint16_t flags, uint8_t family, uint32_t states,
                  const inet_diag_sockid& id = {}) {
  const struct {
    nlmsghdr header;
    inet_diag_req_v2 body;
  } request{
      {.nlmsg_len = sizeof request,
       .nlmsg_type = type,
       .nlmsg_flags = static_cast<uint16_t>(NLM_F_REQUEST | flags)},
      {.sdiag_family = family, .sdiag_protocol = IPPROTO_TCP, .idiag_states = states, .id = id}};
  write_all(netlink.get(), bytes_of(request));
}

void add_sockets(const Fd& netlink, uint8_t family, uint32_t states,
                 std::vector<inet_diag_msg>& found) {
  send_request(netlink, SOCK_DIAG_BY_FAMILY, NLM_F_DUMP, family, states);
  alignas(nlmsghdr) std::array<std::byte, 8192> buffer{};
  for (;;) {
    size_t size = read_some(netlink.get(), buffer);
    for (auto* reply = reinterpret_cast<nlmsghdr*>(buffer.data()); NLMSG_OK(reply, size);
         reply = NLMSG_NEXT(reply, size)) {
      if (reply->nlmsg_type != SOCK_DIAG_BY_FAMILY) {
        return;
      }
      found.push_back(*static_cast<const inet_diag_msg*>(NLMSG_DATA(reply)));
    }
  }
}

std::vector<inet_diag_msg> list_sockets(const Fd& netlink, uint32_t states) {
  std::vector<inet_diag_msg> sockets;
  add_sockets(netlink, AF_INET, states, sockets);
  add_sockets(netlink, AF_INET6, states, sockets);
  return sockets;
}

Fd open_netlink() {
  return Fd(check(::socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, NETLINK_SOCK_DIAG),
                  "open a netlink socket"));
}

}  // namespace

std::vector<TcpAddress> find_listeners(uint16_t port) {
  std::vector<TcpAddress> addresses;
  for (const inet_diag_msg& listener : list_sockets(open_netlink(), 1 << TCP_LISTEN)) {
    const inet_diag_sockid& id = listener.id;
    if (id.idiag_sport != htons(port)) {
      continue;
    }
    if (listener.idiag_family == AF_INET) {
      addresses.emplace_back(sockaddr_in{
          .sin_family = AF_INET, .sin_port = id.idiag_sport, .sin_addr = {id.idiag_src[0]}});
    } else {
      addresses.emplace_back(sockaddr_in6{.sin6_family = AF_INET6,
                                          .sin6_port = id.idiag_sport,
                                          .sin6_addr = std::bit_cast<in6_addr>(id.idiag_src),
                                          .sin6_scope_id = id.idiag_if});
    }
  }
  return addresses;
}

void abort_connections_from(const std::vector<in6_addr>& sources) {
  const Fd netlink = open_netlink();
  for (const inet_diag_msg& connection : list_sockets(netlink, kOpenStates)) {
    const size_t size = connection.idiag_family == AF_INET ? sizeof(in_addr) : sizeof(in6_addr);
    const auto is_source = [&](const void* address) {
      return std::ranges::any_of(sources, [&](const in6_addr& source) {
        return std::memcmp(address, bytes_of(source).last(size).data(), size) == 0;
      });
    };
    if (is_source(connection.id.idiag_src) && !is_source(connection.id.idiag_dst)) {
      send_request(netlink, SOCK_DESTROY, 0, connection.idiag_family, kOpenStates, connection.id);
    }
  }
}

}  // namespace hutch::agent
