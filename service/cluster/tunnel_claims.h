#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "hutch/network.h"

namespace hutch::cluster {

// Which running sandbox uses each WireGuard key. A peer keeps one session for a key, and each of a
// cluster's sandboxes has its own gateway, so two with one key would keep taking the session from
// each other. Safe from many threads.
class TunnelClaims {
 public:
  // The sandbox has its key for as long as a copy of this lives.
  using Claim = std::vector<std::shared_ptr<const std::string>>;

  // `settings` are not sealed. Throws kConflict if another sandbox has the key for the same peer.
  Claim claim(const std::string& sandbox_id, const network::Settings& settings);

 private:
  // Guards `holders_`. No other lock is taken under it.
  std::mutex mutex_;
  // Sandboxes' ids, by the hash of a private key and a peer's public key.
  std::map<std::string, std::weak_ptr<const std::string>> holders_;
};

}  // namespace hutch::cluster
