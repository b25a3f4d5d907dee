#include "network/helper/make_tunnel.h"

#include <libmnl/libmnl.h>
#include <linux/genetlink.h>
#include <linux/rtnetlink.h>
#include <linux/wireguard.h>

#include "base/size.h"
#include "network/helper/namespace.h"
#include "network/socket.h"

namespace hutch::network {
namespace {

constexpr const char* kTunnelDevice = "tunnel";
// Below the ephemeral range, from which the relay sockets get their ports.
constexpr uint16_t kDevicePort = 5182;

void add_device(Namespace& space, uint32_t mtu) {
  NetlinkRequest request(RTM_NEWLINK, NLM_F_CREATE, bytes_of(ifinfomsg{}));
  request.put_text(IFLA_IFNAME, kTunnelDevice);
  request.put(IFLA_MTU, bytes_of(mtu));
  request.nest(IFLA_LINKINFO, [&] { request.put_text(IFLA_INFO_KIND, WG_GENL_NAME); });
  const int error_number = space.netlink().ask(request);
  if (error_number == EOPNOTSUPP) {
    fail(ErrorCode::kUnsupported, "the host's kernel has no WireGuard. Try: modprobe wireguard");
  }
  if (error_number != 0) {
    fail_errno(error_number, "make a WireGuard device");
  }
}

uint16_t find_wireguard_family(Netlink& generic) {
  NetlinkRequest request(GENL_ID_CTRL, 0, bytes_of(genlmsghdr{.cmd = CTRL_CMD_GETFAMILY}));
  request.put_text(CTRL_ATTR_FAMILY_NAME, WG_GENL_NAME);
  const auto keep_id = [](const nlattr* attribute, void* id) {
    if (mnl_attr_get_type(attribute) == CTRL_ATTR_FAMILY_ID) {
      *static_cast<uint16_t*>(id) = mnl_attr_get_u16(attribute);
    }
    return MNL_CB_OK;
  };
  uint16_t id = 0;
  const int error_number = generic.ask(request, [&](const nlmsghdr& reply) {
    mnl_attr_parse(&reply, sizeof(genlmsghdr), keep_id, &id);
  });
  if (error_number != 0) {
    fail_errno(error_number, "find WireGuard in the kernel");
  }
  return id;
}

Fd make_relay_socket() {
  Fd socket = make_socket(AF_INET, SOCK_DGRAM);
  const SocketAddress device({Address::of("127.0.0.1"), kDevicePort});
  check(::connect(socket.get(), device.get(), device.size()), "reach the WireGuard device");
  return socket;
}

void put_peer(NetlinkRequest& request, const TunnelPeer& peer, const Endpoint& relay_socket) {
  const SocketAddress endpoint(relay_socket);
  request.put(WGPEER_A_PUBLIC_KEY, to_bytes(peer.public_key));
  request.put(WGPEER_A_ENDPOINT, bytes_of(endpoint).first(endpoint.size()));
  request.put(WGPEER_A_PERSISTENT_KEEPALIVE_INTERVAL, bytes_of(peer.keepalive_seconds));
  if (!peer.preshared_key.empty()) {
    request.put(WGPEER_A_PRESHARED_KEY, to_bytes(peer.preshared_key));
  }
  request.nest(WGPEER_A_ALLOWEDIPS, [&] {
    for (const Prefix& range : peer.allowed) {
      request.nest(0, [&] {
        request.put(WGALLOWEDIP_A_FAMILY, bytes_of(static_cast<uint16_t>(range.address.family())));
        request.put(WGALLOWEDIP_A_IPADDR, range.address.bytes());
        request.put(WGALLOWEDIP_A_CIDR_MASK, bytes_of(range.length));
      });
    }
  });
}

std::vector<Fd> configure_device(const TunnelConfig& config) {
  Netlink generic(NETLINK_GENERIC);
  const genlmsghdr header{.cmd = WG_CMD_SET_DEVICE, .version = WG_GENL_VERSION};
  NetlinkRequest request(find_wireguard_family(generic), 0, bytes_of(header), 64 * kKiB);
  request.put_text(WGDEVICE_A_IFNAME, kTunnelDevice);
  request.put(WGDEVICE_A_PRIVATE_KEY, to_bytes(config.private_key));

  std::vector<Fd> relay_sockets;
  request.nest(WGDEVICE_A_PEERS, [&] {
    for (const TunnelPeer& peer : config.peers) {
      const Fd& relay_socket = relay_sockets.emplace_back(make_relay_socket());
      request.nest(0, [&] { put_peer(request, peer, Endpoint::local_end_of(relay_socket.get())); });
    }
  });
  request.put(WGDEVICE_A_LISTEN_PORT, bytes_of(kDevicePort));
  generic.require(request, "configure WireGuard");
  return relay_sockets;
}

}  // namespace

std::vector<Fd> make_tunnel(const TunnelConfig& config) {
  Namespace space;
  add_device(space, config.mtu);
  std::vector<Fd> relay_sockets = configure_device(config);
  space.bring_up(kTunnelDevice);
  for (const Prefix& address : config.addresses) {
    if (address.address.family() == AF_INET6 && !space.has_ipv6()) {
      continue;
    }
    space.add_address(kTunnelDevice, Prefix::only(address.address));
    space.add_default_route(kTunnelDevice, address.address.family(), RTN_UNICAST);
  }
  return relay_sockets;
}

}  // namespace hutch::network
