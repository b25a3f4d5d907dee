#include "service/cluster/tunnel_claims.h"

#include "base/fail.h"
#include "base/text.h"
#include "network/tunnel/config.h"
#include "sandbox/store/hash.h"

namespace hutch::cluster {

TunnelClaims::Claim TunnelClaims::claim(const std::string& sandbox_id,
                                        const network::Settings& settings) {
  if (trim(settings.wireguard).empty()) {
    return {};
  }
  const network::TunnelConfig tunnel = network::parse_tunnel_config(settings.wireguard);
  Claim claim;
  const std::scoped_lock lock(mutex_);
  std::erase_if(holders_, [](const auto& entry) { return entry.second.expired(); });
  for (const network::TunnelPeer& peer : tunnel.peers) {
    auto& entry = holders_[sha256_of(tunnel.private_key + peer.public_key)];
    std::shared_ptr<const std::string> holder = entry.lock();
    if (!holder) {
      holder = std::make_shared<const std::string>(sandbox_id);
      entry = holder;
    } else if (*holder != sandbox_id) {
      // The holder may be another tenant's, so it is not named.
      fail(ErrorCode::kConflict,
           "another running sandbox has the same WireGuard key, and in a cluster they cannot share "
           "a tunnel: pause that sandbox, or give each a key of its own");
    }
    claim.push_back(std::move(holder));
  }
  return claim;
}

}  // namespace hutch::cluster
