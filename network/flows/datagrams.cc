#include "network/flows/datagrams.h"

#include <netinet/icmp6.h>
#include <netinet/ip.h>
#include <netinet/ip6.h>
#include <netinet/ip_icmp.h>
#include <netinet/udp.h>
#include <sys/socket.h>

#include <array>
#include <cstring>

#include "network/wire.h"

namespace hutch::network {
namespace {

struct alignas(cmsghdr) ControlBuffer {
  std::array<char, CMSG_SPACE(sizeof(sockaddr_in6))> bytes{};

  cmsghdr* header() { return reinterpret_cast<cmsghdr*>(bytes.data()); }
};

const LinkSockets& sockets_for(const Link& link, const UdpPath& path) {
  return path.guest.address.is_ipv4() ? link.ipv4 : link.ipv6;
}

template <typename Raw>
Raw raw_address(const Endpoint& endpoint) {
  Raw raw{};
  std::memcpy(&raw, endpoint.address.bytes().data(), sizeof raw);
  return raw;
}

// With no checksum: IPv4 needs none, and for IPv6 the kernel fills it in.
udphdr udp_header(const Endpoint& from, const Endpoint& to, size_t payload_size) {
  udphdr header{};
  header.source = htons(from.port);
  header.dest = htons(to.port);
  header.len = htons(sizeof header + payload_size);
  return header;
}

size_t put_control(ControlBuffer& control, int level, int type, Bytes value) {
  *control.header() = {.cmsg_len = CMSG_LEN(value.size()), .cmsg_level = level, .cmsg_type = type};
  std::memcpy(CMSG_DATA(control.header()), value.data(), value.size());
  return CMSG_SPACE(value.size());
}

size_t put_source(ControlBuffer& control, const Endpoint& source) {
  if (source.address.is_ipv4()) {
    const in_pktinfo info{.ipi_spec_dst = raw_address<in_addr>(source)};
    return put_control(control, SOL_IP, IP_PKTINFO, bytes_of(info));
  }
  const in6_pktinfo info{.ipi6_addr = raw_address<in6_addr>(source)};
  return put_control(control, SOL_IPV6, IPV6_PKTINFO, bytes_of(info));
}

// RFC 1071.
uint16_t internet_checksum(Bytes bytes) {
  uint32_t sum = 0;
  for (WireReader words(to_string_view(bytes)); !words.empty();) {
    sum += words.number(2);
  }
  sum = (sum & 0xffff) + (sum >> 16);
  return htons(~(sum + (sum >> 16)));
}

// An ICMP error quotes the headers of the packet that caused it (RFC 792), by which the guest's
// kernel finds the socket.
std::string ipv4_refusal(const UdpPath& path) {
  struct {
    icmphdr icmp{.type = ICMP_DEST_UNREACH, .code = ICMP_PORT_UNREACH};
    iphdr ip{.ihl = sizeof(iphdr) / 4, .version = 4};
    udphdr udp;
  } message{.udp = udp_header(path.guest, path.dialled, 0)};
  message.ip.tot_len = htons(sizeof message.ip + sizeof message.udp);
  message.ip.protocol = IPPROTO_UDP;
  message.ip.saddr = raw_address<uint32_t>(path.guest);
  message.ip.daddr = raw_address<uint32_t>(path.dialled);
  message.icmp.checksum = internet_checksum(bytes_of(message));
  return std::string(to_string_view(bytes_of(message)));
}

std::string ipv6_refusal(const UdpPath& path) {
  struct {
    icmp6_hdr icmp{.icmp6_type = ICMP6_DST_UNREACH, .icmp6_code = ICMP6_DST_UNREACH_NOPORT};
    ip6_hdr ip{};
    udphdr udp;
  } message{.udp = udp_header(path.guest, path.dialled, 0)};
  message.ip.ip6_vfc = 6 << 4;
  message.ip.ip6_plen = htons(sizeof message.udp);
  message.ip.ip6_nxt = IPPROTO_UDP;
  message.ip.ip6_src = raw_address<in6_addr>(path.guest);
  message.ip.ip6_dst = raw_address<in6_addr>(path.dialled);
  return std::string(to_string_view(bytes_of(message)));
}

}  // namespace

std::optional<Datagram> receive_datagram(const LinkSockets& sockets, std::span<char> buffer) {
  SocketAddress guest;
  iovec payload{buffer.data(), buffer.size()};
  ControlBuffer control;
  msghdr message{.msg_name = guest.get(),
                 .msg_namelen = guest.size(),
                 .msg_iov = &payload,
                 .msg_iovlen = 1,
                 .msg_control = control.bytes.data(),
                 .msg_controllen = control.bytes.size()};
  const ssize_t size = ::recvmsg(sockets.udp.get(), &message, 0);
  if (size < 0 || message.msg_controllen == 0) {
    return std::nullopt;
  }
  // The only control message is the original destination, which make_link.cc asks for with
  // IP_RECVORIGDSTADDR.
  const auto* const dialled = reinterpret_cast<const sockaddr*>(CMSG_DATA(control.header()));
  const UdpPath path{Endpoint::from(*guest.get()), Endpoint::from(*dialled)};
  // Drop an IPv6 packet to an IPv4-mapped address: no reply could be sent from that address.
  if (path.guest.address.family() != path.dialled.address.family()) {
    return std::nullopt;
  }
  return Datagram{path, {buffer.data(), static_cast<size_t>(size)}};
}

void send_datagram(const Link& link, const UdpPath& path, std::string_view payload) {
  udphdr header = udp_header(path.dialled, path.guest, payload.size());
  std::array<iovec, 2> parts = {
      {{&header, sizeof header}, {const_cast<char*>(payload.data()), payload.size()}}};
  SocketAddress guest({path.guest.address});
  ControlBuffer control;
  const msghdr message{.msg_name = guest.get(),
                       .msg_namelen = guest.size(),
                       .msg_iov = parts.data(),
                       .msg_iovlen = parts.size(),
                       .msg_control = control.bytes.data(),
                       .msg_controllen = put_source(control, path.dialled)};
  ::sendmsg(sockets_for(link, path).udp_to_guest.get(), &message, 0);
}

void refuse_datagram(const Link& link, const UdpPath& path) {
  const std::string message =
      path.guest.address.is_ipv4() ? ipv4_refusal(path) : ipv6_refusal(path);
  const SocketAddress guest({path.guest.address});
  ::sendto(sockets_for(link, path).icmp_to_guest.get(), message.data(), message.size(), 0,
           guest.get(), guest.size());
}

}  // namespace hutch::network
