#pragma once

#include <memory>
#include <string>

#include "network/dns/lookup.h"
#include "network/host_routes.h"
#include "network/policy/denial_log.h"
#include "network/policy/name_table.h"
#include "network/profile.h"

namespace hutch::network {

class Hub;
class Tunnel;

// Where all of one sandbox's traffic is judged, and the only place that dials out for it. For the
// hub's loop alone.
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
  // Throws if the tunnel names servers, and none of them may be asked.
  NameServers name_servers() const;

  // Whether the gateway answers there itself. It does so for every name server that a guest may
  // try, unless a rule gives that one's address.
  bool is_for_resolver(const Endpoint& dialled) const;

  // What the guest really gets for an endpoint: the gateway's address stands for the host's
  // loopback.
  Destination locate(const Endpoint& dialled);

  // `claim` is the name in SNI or Host, or empty. It can close a destination, but it opens only
  // one that the name was resolved to.
  Refusal judge(const Destination& destination, const std::string& claim) const;
  // For traffic that could be meant for any site at the address, which a name therefore does not
  // open. `what` names it in the refusal.
  Refusal judge_nameless(const Destination& destination, std::string_view what) const;
  // Whether a lookup may tell the guest of this address.
  Refusal judge_answer(const Destination& destination) const;

  void record(std::string protocol, const Destination& destination, const std::string& claim,
              std::string reason) const;

  // A non-blocking socket that has begun to connect.
  Fd dial(const Destination& destination, int type) const;

 private:
  bool is_tunnelled(const Address& address) const;
  Refusal judge_by_policy(const Destination& destination, const std::string& claim) const;
  Refusal judge_for_tenant(const Destination& destination, std::optional<uint16_t> port) const;

  Hub& hub_;
  std::shared_ptr<const Profile> profile_;
  std::shared_ptr<DenialLog> denials_;
  std::shared_ptr<Tunnel> tunnel_;
  NameTable names_;
};

}  // namespace hutch::network
