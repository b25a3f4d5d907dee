#include "network/egress_filter.h"

#include <netinet/tcp.h>

#include <algorithm>

#include "guest-agent/protocol/network_plan.h"
#include "http/socket.h"
#include "network/hub.h"
#include "network/proxy/stand_ins.h"
#include "network/proxy/upstream_proxy.h"
#include "network/socket.h"
#include "network/tunnel/tunnel.h"

namespace hutch::network {
namespace {

// Gives up after about half a minute, during which the guest believes that it is connected.
constexpr int kSynRetries = 4;

bool is_gateway(const Address& address) {
  static const Address kIpv4 = Address::of(kLinkIpv4.gateway);
  static const Address kIpv6 = Address::of(kLinkIpv6.gateway);
  return address == kIpv4 || address == kIpv6;
}

Fd make_host_socket(int family, int type) {
  return make_socket(family, type);
}

}  // namespace

EgressFilter::EgressFilter(Hub& hub, std::shared_ptr<const Profile> profile,
                           std::shared_ptr<DenialLog> denials)
    : hub_(hub), profile_(std::move(profile)), denials_(std::move(denials)) {}

bool EgressFilter::is_tunnelled(const Address& address) const {
  return tunnel_ && tunnel_->carries(address);
}

Reach EgressFilter::reach(const Address& address) {
  return is_tunnelled(address) ? tunnel_->reach(address) : hub_.routes().reach(address);
}

bool EgressFilter::uses_tunnels_name_servers() const {
  return tunnel_ && !profile_->tunnel()->name_servers.empty();
}

NameServers EgressFilter::host_name_servers() const {
  return {hub_.name_servers(), make_host_socket, proxy() != nullptr && proxy()->resolves_names()};
}

NameServers EgressFilter::name_servers() const {
  if (!uses_tunnels_name_servers()) {
    return host_name_servers();
  }
  if (tunnel_->name_servers().empty()) {
    fail(ErrorCode::kPermissionDenied, "the tunnel's name servers are closed to tenants");
  }
  NameServers servers{tunnel_->name_servers(), make_host_socket};
  if (is_tunnelled(servers.addresses.front())) {
    servers.make_socket = std::bind_front(&Tunnel::make_socket, tunnel_);
  }
  return servers;
}

bool EgressFilter::is_for_resolver(const Endpoint& dialled) const {
  return dialled.port == kDnsPort && (is_gateway(dialled.address) || !policy().lists(dialled));
}

Destination EgressFilter::locate(const Endpoint& dialled) {
  if (is_gateway(dialled.address)) {
    return {{Address::of(dialled.address.is_ipv4() ? "127.0.0.1" : "::1"), dialled.port}, true};
  }
  if (proxy() != nullptr && proxy()->resolves_names() && is_stand_in(dialled.address) &&
      !is_tunnelled(dialled.address)) {
    return {.endpoint = dialled, .is_stand_in = true};
  }
  return {dialled, reach(dialled.address) == Reach::kThisHost};
}

Refusal EgressFilter::judge(const Destination& destination, const std::string& claim) const {
  if (!is_tunnelled(destination.endpoint.address)) {
    if (Refusal refusal = hub_.judge(destination.endpoint)) {
      return refusal;
    }
    if (proxy() != nullptr && proxy()->is_at(destination)) {
      return "it is the service's proxy, through which a guest would get around its policy";
    }
  }
  if (Refusal refusal = judge_by_policy(destination, claim)) {
    return refusal;
  }
  return judge_for_tenant(destination, destination.endpoint.port);
}

Refusal EgressFilter::judge_nameless(const Destination& destination, std::string_view what) const {
  if (Refusal refusal = judge(destination, "")) {
    return refusal;
  }
  if (policy().judge(destination, "")) {
    return fmt::format(
        "{} could reach other sites at this address, so a name does not allow it; allow the "
        "address",
        what);
  }
  return std::nullopt;
}

Refusal EgressFilter::judge_answer(const Destination& destination) const {
  if (Refusal refusal = policy().judge_answer(destination)) {
    return refusal;
  }
  return judge_for_tenant(destination, std::nullopt);
}

// Tunnelled addresses are exempt: they are on the tenant's own network, and not on the host's.
Refusal EgressFilter::judge_for_tenant(const Destination& destination,
                                       std::optional<uint16_t> port) const {
  if (!hub_.tenant_limits().apply_to(profile_->settings()) || destination.is_stand_in ||
      is_tunnelled(destination.endpoint.address) || policy().is_granted(destination, port)) {
    return std::nullopt;
  }
  return hub_.tenant_limits().judge(destination, port);
}

Refusal EgressFilter::judge_by_policy(const Destination& destination,
                                      const std::string& claim) const {
  const std::vector<std::string> names = names_.names_of(destination.endpoint.address);
  if (!claim.empty()) {
    if (Refusal refusal = policy().judge_claim(claim, destination.endpoint.port)) {
      return refusal;
    }
    const bool is_true = std::ranges::count(names, claim) > 0;
    Refusal refusal = policy().judge(destination, is_true ? claim : "");
    if (refusal && !policy().judge(destination, claim)) {
      return fmt::format("{} is allowed, but does not resolve to this address", claim);
    }
    return refusal;
  }
  const auto opens = [&](const std::string& name) { return !policy().judge(destination, name); };
  if (std::ranges::any_of(names, opens)) {
    return std::nullopt;
  }
  return policy().judge(destination, names.empty() ? "" : names.front());
}

Refusal EgressFilter::judge_udp(const Destination& destination) const {
  const auto goes_direct = [&](const std::string& name) { return !is_proxied(destination, name); };
  if (goes_direct("") ||
      std::ranges::any_of(names_.names_of(destination.endpoint.address), goes_direct)) {
    return std::nullopt;
  }
  return UpstreamProxy::kCarriesNoUdp;
}

const UpstreamProxy* EgressFilter::proxy() const {
  return hub_.upstream_proxy();
}

RelayPool& EgressFilter::plain_relays() const {
  return hub_.plain_relays();
}

bool EgressFilter::is_proxied(const Destination& destination, const std::string& name) const {
  return proxy() != nullptr && !is_tunnelled(destination.endpoint.address) &&
         proxy()->carries(destination, name);
}

std::string EgressFilter::name_of(const Destination& destination, const std::string& claim) const {
  for (const std::string& name : names_.names_of(destination.endpoint.address)) {
    if ((claim.empty() || claim == name) && !policy().judge_name(name) &&
        !policy().judge(destination, name)) {
      return name;
    }
  }
  return "";
}

// The proxy has its own loopback and no tunnel, so an address that is allowed here may be another
// machine there.
bool EgressFilter::may_give_proxy(const std::string& name, uint16_t port,
                                  const std::vector<Address>& addresses) {
  const auto is_allowed = [&](const Address& address) {
    const Destination destination{{address, port}, reach(address) == Reach::kThisHost};
    return !destination.is_this_host && !is_tunnelled(address) &&
           !hub_.judge(destination.endpoint) && !proxy()->is_at(destination) &&
           !policy().judge(destination, name) && !judge_for_tenant(destination, port);
  };
  return is_name_to_proxies(name) && !addresses.empty() &&
         std::ranges::all_of(addresses, is_allowed);
}

// A tunnel's name servers may be a tenant's own, and could deny knowing a private name. And what a
// tunnel is meant to carry must not leave by the proxy instead.
Refusal EgressFilter::judge_unresolved(const std::string& name) const {
  if (uses_tunnels_name_servers() || is_tunnelled(stand_in_for(name))) {
    return "the name does not resolve, and the sandbox's tunnel keeps it from the proxy";
  }
  return proxy()->judge_unresolved(name);
}

void EgressFilter::record(std::string protocol, const Destination& destination,
                          const std::string& claim, std::string reason) const {
  const auto& [address, port] = destination.endpoint;
  const std::vector<std::string> names = names_.names_of(address);
  denials_->add({.protocol = std::move(protocol),
                 .name = claim.empty() && !names.empty() ? names.front() : claim,
                 .address = address.text(),
                 .port = port,
                 .reason = std::move(reason)});
}

Fd EgressFilter::dial(const Destination& destination, int type) const {
  const Address& address = destination.endpoint.address;
  Fd socket = is_tunnelled(address) ? tunnel_->make_socket(address.family(), type)
                                    : make_host_socket(address.family(), type);
  if (type == SOCK_STREAM) {
    http::tune_tcp(socket.get());
    set_option(socket.get(), SOL_TCP, TCP_SYNCNT, kSynRetries);
  }
  const SocketAddress target(destination.endpoint);
  if (::connect(socket.get(), target.get(), target.size()) < 0 && errno != EINPROGRESS) {
    fail_errno(errno, "connect");
  }
  return socket;
}

}  // namespace hutch::network
