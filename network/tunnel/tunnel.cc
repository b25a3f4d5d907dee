#include "network/tunnel/tunnel.h"

#include <netdb.h>

#include <algorithm>
#include <system_error>

#include "network/dns/message.h"
#include "network/hub.h"
#include "network/proxy/upstream_proxy.h"
#include "network/socket.h"

namespace hutch::network {
namespace {

constexpr int kPacketsPerTurn = 64;
// The loop waits for this, which takes the helper one system call.
constexpr std::chrono::seconds kMakeSocketTimeout(2);

void refuse_if(const Refusal& refusal, std::string_view field, const Endpoint& endpoint) {
  if (refusal) {
    fail(ErrorCode::kPermissionDenied, "wireguard: cannot use the {} {}: {}", field,
         endpoint.text(), *refusal);
  }
}

Endpoint resolve_endpoint(const TunnelPeer& peer) {
  const addrinfo hints{.ai_socktype = SOCK_DGRAM};
  addrinfo* first = nullptr;
  if (const int error = ::getaddrinfo(peer.endpoint_host.c_str(),
                                      std::to_string(peer.endpoint_port).c_str(), &hints, &first)) {
    fail(ErrorCode::kUnavailable, "wireguard: cannot resolve the Endpoint {}: {}",
         peer.endpoint_host, ::gai_strerror(error));
  }
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> found(first, ::freeaddrinfo);
  const Endpoint endpoint = Endpoint::from(*found->ai_addr);
  if (endpoint.address == endpoint.address.truncated(0)) {
    // Linux connects 0.0.0.0 and :: to the host's loopback.
    fail(ErrorCode::kInvalidArgument, "wireguard: {} is no Endpoint", endpoint.text());
  }
  return endpoint;
}

Fd connect_to_peer(const TunnelPeer& peer, const Endpoint& endpoint) {
  Fd socket = make_socket(endpoint.address.family(), SOCK_DGRAM);
  const SocketAddress address(endpoint);
  if (::connect(socket.get(), address.get(), address.size()) < 0) {
    fail(ErrorCode::kUnavailable, "wireguard: cannot reach the Endpoint {}: {}", peer.endpoint_host,
         std::generic_category().message(errno));
  }
  return socket;
}

}  // namespace

void check_tenants_tunnel(const TenantLimits& limits, const TunnelConfig& config) {
  for (const TunnelPeer& peer : config.peers) {
    const Endpoint endpoint = resolve_endpoint(peer);
    refuse_if(limits.judge(endpoint), "Endpoint", endpoint);
  }
  for (const Address& server : config.name_servers) {
    if (!config.carries_some_of(Prefix::only(server))) {
      const Endpoint endpoint{server, kDnsPort};
      refuse_if(limits.judge(endpoint), "DNS", endpoint);
    }
  }
}

Tunnel::Tunnel(Hub& hub, TunnelConfig config, bool is_limited)
    : config_(std::move(config)),
      is_limited_(is_limited),
      helper_(hub.options().helper),
      relay_sockets_(helper_.call({HelperCommand::kMakeTunnel, config_})),
      packet_(UINT16_MAX) {
  for (const TunnelPeer& peer : config_.peers) {
    const Endpoint endpoint = resolve_endpoint(peer);
    const std::string name = parse_host_name(peer.endpoint_host).value_or("");
    peers_.push_back(may_reach(hub, "Endpoint", endpoint, name) ? connect_to_peer(peer, endpoint)
                                                                : Fd());
  }
  std::erase_if(config_.name_servers, [&](const Address& server) {
    return !carries(server) && !may_reach(hub, "DNS", {server, kDnsPort});
  });
  // A Lookup makes all its sockets in one namespace, so keep only the servers that are on the same
  // side of the tunnel as the first.
  if (!config_.name_servers.empty()) {
    const bool is_inside = carries(config_.name_servers.front());
    std::erase_if(config_.name_servers,
                  [&](const Address& server) { return carries(server) != is_inside; });
  }
  EventLoop& loop = hub.loop();
  loop.call([&] {
    std::vector<EventLoop::Watch> watches;
    const auto watch = [&](const Fd& from, const Fd& to) {
      watches.push_back(
          loop.watch(from.get(), EPOLLIN, [this, &from, &to](uint32_t) { relay(from, to); }));
    };
    for (size_t index = 0; index < peers_.size(); ++index) {
      if (peers_[index]) {
        watch(relay_sockets_.at(index), peers_[index]);
        watch(peers_[index], relay_sockets_.at(index));
      }
    }
    watches_ = std::move(watches);
  });
}

bool Tunnel::may_reach(const Hub& hub, std::string_view field, const Endpoint& endpoint,
                       std::string_view name) {
  refuse_if(hub.judge(endpoint), field, endpoint);
  if (const UpstreamProxy* const proxy = hub.upstream_proxy()) {
    const bool is_this_host = HostRoutes().reach(endpoint.address) == Reach::kThisHost;
    if (proxy->carries({endpoint, is_this_host}, name)) {
      refuse_if(UpstreamProxy::kCarriesNoUdp, field, endpoint);
    }
  }
  const Refusal refusal = hub.tenant_limits().judge(endpoint);
  has_closed_ends_ = has_closed_ends_ || refusal;
  if (refusal && is_limited_) {
    hub.options().log(LogLevel::kWarning, "tunnel_cut_off", {{"reason", *refusal}});
    return false;
  }
  return true;
}

bool Tunnel::carries(const Address& address) const {
  return config_.carries_some_of(Prefix::only(address));
}

Reach Tunnel::reach(const Address& address) const {
  Reach reach = Reach::kNowhere;
  for (const Prefix& own : config_.addresses) {
    if (own.address == address) {
      return Reach::kThisHost;
    }
    if (own.address.family() == address.family()) {
      reach = Reach::kElsewhere;
    }
  }
  return reach;
}

Fd Tunnel::make_socket(int family, int type) {
  return std::move(
      helper_
          .call({.command = HelperCommand::kMakeSocket, .family = family, .type = type},
                kMakeSocketTimeout)
          .at(0));
}

// A packet that cannot be sent is lost, as on any other link.
void Tunnel::relay(const Fd& from, const Fd& to) {
  for (int turn = 0; turn < kPacketsPerTurn; ++turn) {
    const ssize_t size = ::recv(from.get(), packet_.data(), packet_.size(), 0);
    if (size < 0) {
      return;
    }
    ::send(to.get(), packet_.data(), size, 0);
  }
}

}  // namespace hutch::network
