#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <thread>
#include <vector>

#include "base/event_loop.h"
#include "base/file.h"
#include "hutch/log.h"
#include "network/host_routes.h"
#include "network/link/link_pool.h"
#include "network/policy/tenant_limits.h"
#include "network/relay_pool.h"
#include "network/secrets/secret_proxy.h"

namespace hutch::network {

class Tunnel;
class UpstreamProxy;

struct HubOptions {
  // The hutch-net executable.
  Path helper;
  // Holds the secrets and the certificate authority. Made when it is first needed.
  Path folder;
  Site site;
  Log log;
  // What flows claim their sockets and pipes from.
  std::shared_ptr<FairShare> descriptors = std::make_shared<FairShare>(FairShare::kUnlimited);
};

// Throws what a Hub would for a bad address, rule or URL, and starts nothing.
void check_site(const Site& site);

// What the gateways of one supervisor share: the event loop, the secrets, spare links and tunnels.
// The loop's one thread carries all their traffic, so an idle sandbox costs a few descriptors and
// no CPU time. The hub must outlive its gateways.
class Hub {
 public:
  // Throws kInvalidArgument for a bad site.
  explicit Hub(HubOptions options);
  ~Hub();

  const HubOptions& options() const { return options_; }
  const std::vector<Address>& name_servers() const { return name_servers_; }
  // Refuses an endpoint on the host's network that the site has closed to all sandboxes (--close).
  Refusal judge(const Endpoint& endpoint) const;
  const TenantLimits& tenant_limits() const { return tenant_limits_; }
  // Null if the site has none.
  const UpstreamProxy* upstream_proxy() const { return upstream_proxy_.get(); }
  // PEM certificates that every sandbox and every pull trusts.
  std::string site_roots() const;

  Vault& vault() { return vault_; }
  SecretStore& secrets() { return secrets_; }
  Authority& authority() { return authority_; }
  LinkPool& links() { return links_; }

  // The profile's tunnel, or null. A WireGuard peer keeps one session for each key, so forks, and
  // any other sandboxes with the same file, share a tunnel. Never call this on the loop.
  std::shared_ptr<Tunnel> open_tunnel(const Profile& profile);

  // Use the three after loop() only on the loop's thread.
  EventLoop& loop() { return loop_; }
  HostRoutes& routes() { return routes_; }
  SecretProxy& secret_proxy() { return secret_proxy_; }
  // For plain HTTP to the upstream proxy.
  RelayPool& plain_relays() { return plain_relays_; }

 private:
  void run_loop();
  std::vector<SealedFile> sealed_files() const;
  struct Tunnels;
  std::shared_ptr<Tunnels> tunnels_of(const TunnelConfig& config);

  const HubOptions options_;
  const std::vector<Address> name_servers_;
  const std::vector<Rule> closed_;
  const TenantLimits tenant_limits_;
  const std::unique_ptr<UpstreamProxy> upstream_proxy_;
  Vault vault_;
  SecretStore secrets_;
  Authority authority_;
  LinkPool links_;
  HostRoutes routes_;

  // The tunnels of one WireGuard file.
  struct Tunnels {
    // Held while a new Tunnel resolves its peers, calls its Helper and waits for the loop, so the
    // loop must never take it.
    std::mutex mutex;
    std::vector<std::weak_ptr<Tunnel>> open;
  };
  // Guards the map. No other lock is taken under it.
  std::mutex tunnels_mutex_;
  std::map<std::string, std::weak_ptr<Tunnels>> tunnels_;

  EventLoop loop_;
  // After the loop, to which its threads post.
  SecretProxy secret_proxy_;
  RelayPool plain_relays_{kMaxConnections, "for plain HTTP through the proxy"};
  std::jthread thread_;
};

}  // namespace hutch::network
