#include "network/tunnel/tunnel.h"

#include <netdb.h>

#include <algorithm>
#include <system_error>

#include "network/dns/message.h"
#include "network/hub.h"
#include "network/socket.h"

namespace hutch::network {
namespace {

constexpr int kPacketsPerTurn = 64;

void require_open(const Hub& hub, std::string_view field, const Endpoint& endpoint) {
  if (const Refusal refusal = hub.judge(endpoint)) {
    fail(ErrorCode::kPermissionDenied, "wireguard: cannot use the {} {}: {}", field,
         endpoint.text(), *refusal);
  }
}

Fd connect_to_peer(const Hub& hub, const TunnelPeer& peer) {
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
    // Linux would take it for the host's loopback.
    fail(ErrorCode::kInvalidArgument, "wireguard: {} is no Endpoint", endpoint.text());
  }
  require_open(hub, "Endpoint", endpoint);
  Fd socket = make_socket(found->ai_family, SOCK_DGRAM);
  if (::connect(socket.get(), found->ai_addr, found->ai_addrlen) < 0) {
    fail(ErrorCode::kUnavailable, "wireguard: cannot reach the Endpoint {}: {}", peer.endpoint_host,
         std::generic_category().message(errno));
  }
  return socket;
}

}  // namespace

Tunnel::Tunnel(Hub& hub, TunnelConfig config)
    : config_(std::move(config)),
      helper_(hub.options().helper),
      stand_ins_(helper_.call({HelperCommand::kMakeTunnel, config_})),
      packet_(UINT16_MAX) {
  for (const TunnelPeer& peer : config_.peers) {
    peers_.push_back(connect_to_peer(hub, peer));
  }
  for (const Address& server : config_.name_servers) {
    if (!carries(server)) {
      require_open(hub, "DNS", {server, kDnsPort});
    }
  }
  // All are asked through the same socket.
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
      watch(stand_ins_.at(index), peers_[index]);
      watch(peers_[index], stand_ins_.at(index));
    }
    watches_ = std::move(watches);
  });
}

bool Tunnel::carries(const Address& address) const {
  static const Prefix kLoopback4 = Prefix::of("127.0.0.0/8");
  static const Prefix kLoopback6 = Prefix::of("::1");
  if (kLoopback4.contains(address) || kLoopback6.contains(address)) {
    return false;
  }
  return std::ranges::any_of(config_.peers, [&](const TunnelPeer& peer) {
    return std::ranges::any_of(peer.allowed,
                               [&](const Prefix& range) { return range.contains(address); });
  });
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
      helper_.call({.command = HelperCommand::kMakeSocket, .family = family, .type = type}).at(0));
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
