#pragma once

#include <mutex>
#include <optional>
#include <string>

#include "http/tls.h"
#include "hutch/network.h"
#include "network/policy/policy.h"
#include "network/tunnel/config.h"

namespace hutch::network {

// A sandbox's network Settings, checked and parsed. A profile never changes, so any thread may read
// it.
class Profile {
 public:
  // Throws kInvalidArgument or kLimitExceeded, naming the field and the rule or line in it.
  // `site_roots` are PEM certificates that every sandbox trusts.
  explicit Profile(Settings settings, std::string site_roots = {});

  const Settings& settings() const { return settings_; }
  const Policy& policy() const { return policy_; }
  const std::optional<TunnelConfig>& tunnel() const { return tunnel_; }
  // The certificates of the site and of `ca_roots`, without any text around them.
  std::string roots() const { return site_roots_ + own_roots_; }

  // For verifying the servers that secrets are sent to. The first call is slow, since it loads the
  // system's roots.
  const http::TlsContext& client_tls() const;

 private:
  Settings settings_;
  Policy policy_;
  std::optional<TunnelConfig> tunnel_;
  std::string site_roots_;
  std::string own_roots_;

  // Guards `client_tls_`, which is made on first use.
  mutable std::mutex client_tls_mutex_;
  mutable std::optional<http::TlsContext> client_tls_;
};

}  // namespace hutch::network
