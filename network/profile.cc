#include "network/profile.h"

#include "base/fail.h"
#include "base/size.h"
#include "base/text.h"
#include "network/secrets/certificates.h"
#include "network/secrets/secret.h"

namespace hutch::network {
namespace {

void check_limits(const Settings& settings) {
  if (settings.max_connections == 0 || settings.max_connections > kMaxConnections) {
    fail(ErrorCode::kInvalidArgument, "the limit on connections must be from 1 to {}, not {}",
         kMaxConnections, settings.max_connections);
  }
  if (settings.bytes_per_second != 0 && settings.bytes_per_second < kMinBytesPerSecond) {
    fail(ErrorCode::kInvalidArgument, "the limit on bandwidth must be at least {} a second, or 0",
         format_size(kMinBytesPerSecond));
  }
  if (settings.secrets.size() > kMaxSecretsPerSandbox) {
    fail(ErrorCode::kLimitExceeded, "a sandbox has at most {} secrets", kMaxSecretsPerSandbox);
  }
}

}  // namespace

Profile::Profile(Settings settings, std::string site_roots)
    : settings_(std::move(settings)), policy_(settings_), site_roots_(std::move(site_roots)) {
  check_limits(settings_);
  for (const std::string& key : settings_.secrets) {
    check_secret_key(key);
  }
  if (!trim(settings_.wireguard).empty()) {
    tunnel_ = parse_tunnel_config(settings_.wireguard);
  }
  if (!trim(settings_.ca_roots).empty()) {
    own_roots_ = clean_certificates(settings_.ca_roots);
  }
}

const http::TlsContext& Profile::client_tls() const {
  if (roots().empty()) {
    static const http::TlsContext kSystemRoots = http::TlsContext::client();
    return kSystemRoots;
  }
  const std::lock_guard lock(client_tls_mutex_);
  if (!client_tls_) {
    const http::TlsContext tls = http::TlsContext::client();
    // One at a time, since each has a limit on its size.
    for (const std::string& pem : {site_roots_, own_roots_}) {
      if (!pem.empty()) {
        trust_certificates(tls, pem);
      }
    }
    client_tls_ = tls;
  }
  return *client_tls_;
}

}  // namespace hutch::network
