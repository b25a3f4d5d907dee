#pragma once

#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/ticker.h"
#include "hutch/log.h"
#include "hutch/network.h"
#include "network/policy/policy.h"
#include "network/proxy/proxy_settings.h"

namespace hutch::network {

// The HTTP proxy through which a site reaches the outside: where it is, and what is sent to it. The
// gateway and image pulls share it. Safe from many threads.
class UpstreamProxy {
 public:
  static constexpr int kLoginRequired = 407;

  // Throws kInvalidArgument for a bad site. A proxy that cannot be found yet is only logged.
  UpstreamProxy(const Site& site, Log log);

  const http::TcpAddress& address() const { return url_.address; }
  // Where the proxy's host name led when it was last looked up.
  std::vector<Endpoint> endpoints() const;
  bool is_at(const Destination& destination) const;

  // The login in base64, as Basic authentication sends it. Empty if there is none.
  const std::string& credentials() const { return credentials_; }

  // Whether the destination is reached through the proxy. `name` is one that is known to resolve to
  // it, or empty.
  bool carries(const Destination& destination, std::string_view name) const;
  bool resolves_names() const { return resolves_names_; }
  // Whether the proxy may be given a name that the host's own name servers do not resolve.
  Refusal judge_unresolved(std::string_view name) const;

  // Each is a reason for a denial or an error.
  std::string describe_refusal(int status) const;
  static constexpr const char* kCarriesNoUdp =
      "UDP cannot go through the service's proxy; `hutch serve --no-proxy` lets it go direct";

 private:
  void look_up();

  const ProxyUrl url_;
  const std::string credentials_;
  const NoProxyList no_proxy_;
  const bool resolves_names_;
  const Log log_;
  bool has_logged_failure_ = false;

  // Guards the two members below. No other lock is taken under it.
  mutable std::mutex mutex_;
  std::vector<Endpoint> endpoints_;
  bool is_on_this_host_ = false;

  // getaddrinfo() blocks, so the hub's loop cannot call it for each connection.
  std::optional<Ticker> refresher_;
};

// Whether a proxy would look the text up as it is. It would take "0x7f.0x1" for an address.
bool is_name_to_proxies(std::string_view name);

}  // namespace hutch::network
