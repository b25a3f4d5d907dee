#pragma once

#include <memory>
#include <string>
#include <vector>

#include "network/dns/lookup.h"
#include "network/host_routes.h"
#include "network/policy/denial_log.h"
#include "network/policy/name_table.h"
#include "network/profile.h"

namespace hutch::network {

class Hub;
class RelayPool;
class Tunnel;
class UpstreamProxy;

// Judges all of one sandbox's traffic, and chooses its way out: direct, tunnel or proxy. It
// combines the sandbox's Policy with the site's rules, the host's routes and the names that were
// resolved. Use it only on the hub's loop.
class EgressFilter {
 public:
  EgressFilter(Hub& hub, std::shared_ptr<const Profile> profile,
               std::shared_ptr<DenialLog> denials);

  void set_profile(std::shared_ptr<const Profile> profile) { profile_ = std::move(profile); }
  void set_tunnel(std::shared_ptr<Tunnel> tunnel) { tunnel_ = std::move(tunnel); }

  const std::shared_ptr<const Profile>& profile() const { return profile_; }
  const Policy& policy() const { return profile_->policy(); }
  const std::shared_ptr<Tunnel>& tunnel() const { return tunnel_; }
  const std::shared_ptr<DenialLog>& denials() const { return denials_; }
  NameTable& names() { return names_; }

  Reach reach(const Address& address);
  // Throws if the tunnel's file lists name servers, and all of them are closed to this tenant.
  NameServers name_servers() const;
  NameServers host_name_servers() const;

  // Whether the gateway's resolver answers at this endpoint. It does at port 53 of every address,
  // except one that an allow rule gives.
  bool is_for_resolver(const Endpoint& dialled) const;

  // Translates what the guest dialled into what the host would dial: the gateway's address stands
  // for the host's loopback.
  Destination locate(const Endpoint& dialled);

  // `claim` is the name that the guest sent in SNI or Host, or empty. A denied claim closes any
  // destination, but an allowed one opens only an address that the gateway resolved it to.
  Refusal judge(const Destination& destination, const std::string& claim) const;
  // For traffic that does not say which site it is for, and so could reach any site at the address.
  // Only a rule by address allows it. `what` describes the traffic in the refusal.
  Refusal judge_nameless(const Destination& destination, std::string_view what) const;
  // Whether a lookup may tell the guest of this address.
  Refusal judge_answer(const Destination& destination) const;

  // Refuses UDP that only the proxy could carry.
  Refusal judge_udp(const Destination& destination) const;

  // Null if the site has none.
  const UpstreamProxy* proxy() const;
  RelayPool& plain_relays() const;
  // Whether the destination is reached through the proxy. With no name, it may yet turn out to have
  // one that goes direct.
  bool is_proxied(const Destination& destination, const std::string& name = "") const;
  // The allowed name that the gateway resolved to the destination: the claim, or without one the
  // latest. Empty if there is none.
  std::string name_of(const Destination& destination, const std::string& claim) const;
  // The proxy may dial any address of a name, so it gets the name only if all of them are allowed.
  bool may_give_proxy(const std::string& name, uint16_t port,
                      const std::vector<Address>& addresses);
  // Whether a name that did not resolve is left to the proxy. There must be a proxy.
  Refusal judge_unresolved(const std::string& name) const;

  // Adds a denial to the sandbox's log.
  void record(std::string protocol, const Destination& destination, const std::string& claim,
              std::string reason) const;

  // A non-blocking socket that has begun to connect. The destination must not be proxied.
  Fd dial(const Destination& destination, int type) const;

 private:
  bool is_tunnelled(const Address& address) const;
  bool uses_tunnels_name_servers() const;
  Refusal judge_by_policy(const Destination& destination, const std::string& claim) const;
  Refusal judge_for_tenant(const Destination& destination, std::optional<uint16_t> port) const;

  Hub& hub_;
  std::shared_ptr<const Profile> profile_;
  std::shared_ptr<DenialLog> denials_;
  std::shared_ptr<Tunnel> tunnel_;
  NameTable names_;
};

}  // namespace hutch::network
