#include "network/proxy/upstream_proxy.h"

#include <netdb.h>

#include <algorithm>
#include <array>
#include <memory>

#include "base/fail.h"
#include "base/signals_blocked.h"
#include "base/text.h"
#include "http/json.h"
#include "http/reader.h"
#include "network/host_routes.h"
#include "network/policy/closed_ranges.h"

namespace hutch::network {
namespace {

constexpr std::chrono::seconds kProxyLookupInterval(10);

// A name with no dot is completed by the proxy's search list, and these domains are never public
// (RFC 6761, 6762 and 8375). Clouds' metadata services have names under .internal.
bool is_local_name(std::string_view name) {
  constexpr std::array kDomains = {".localhost", ".localdomain", ".local", ".internal", ".arpa"};
  return name.find('.') == std::string_view::npos ||
         std::ranges::any_of(kDomains, [&](const char* domain) { return name.ends_with(domain); });
}

}  // namespace

bool is_name_to_proxies(std::string_view name) {
  const std::string_view last_label = name.substr(name.rfind('.') + 1);
  return !last_label.empty() && last_label.front() >= 'a' && last_label.front() <= 'z';
}

UpstreamProxy::UpstreamProxy(const Site& site, Log log)
    : url_(ProxyUrl::parse(site.proxy)),
      credentials_(http::to_base64(url_.login)),
      no_proxy_(site.no_proxy),
      resolves_names_(site.proxy_dns),
      log_(std::move(log)) {
  look_up();
  if (!Address::parse(address().host)) {
    const AllSignalsBlocked blocked;
    refresher_.emplace(kProxyLookupInterval, [this] { look_up(); });
  }
}

// After a failure the last addresses stay in use.
void UpstreamProxy::look_up() try {
  const addrinfo hints{.ai_socktype = SOCK_STREAM};
  addrinfo* first = nullptr;
  if (const int error = ::getaddrinfo(address().host.c_str(), nullptr, &hints, &first)) {
    fail(ErrorCode::kUnavailable, "cannot resolve {}: {}", address().host, ::gai_strerror(error));
  }
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> list(first, ::freeaddrinfo);
  std::vector<Endpoint> found;
  bool is_here = false;
  for (const addrinfo* each = first; each != nullptr; each = each->ai_next) {
    found.push_back({Endpoint::from(*each->ai_addr).address, address().port});
    is_here = is_here || HostRoutes().reach(found.back().address) == Reach::kThisHost;
  }
  has_logged_failure_ = false;
  const std::lock_guard lock(mutex_);
  endpoints_ = std::move(found);
  is_on_this_host_ = is_here;
} catch (const Error& error) {
  if (!std::exchange(has_logged_failure_, true)) {
    log_(LogLevel::kWarning, "proxy_not_found", {{"reason", error.what()}});
  }
}

std::vector<Endpoint> UpstreamProxy::endpoints() const {
  const std::lock_guard lock(mutex_);
  return endpoints_;
}

// A proxy on this host is likely to listen on all of its addresses.
bool UpstreamProxy::is_at(const Destination& destination) const {
  const Endpoint endpoint{final_address(destination.endpoint.address), destination.endpoint.port};
  const std::lock_guard lock(mutex_);
  return endpoint.port == address().port && ((is_on_this_host_ && destination.is_this_host) ||
                                             std::ranges::count(endpoints_, endpoint) > 0);
}

bool UpstreamProxy::carries(const Destination& destination, std::string_view name) const {
  const Endpoint& endpoint = destination.endpoint;
  return destination.is_stand_in ||
         !(destination.is_this_host || is_loopback(endpoint.address) || no_proxy_.has(endpoint) ||
           no_proxy_.has(name, endpoint.port));
}

Refusal UpstreamProxy::judge_unresolved(std::string_view name) const {
  name.remove_suffix(name.ends_with('.') ? 1 : 0);
  if (!is_name_to_proxies(name) || is_local_name(name) || name == address().host ||
      no_proxy_.has(name, std::nullopt)) {
    return "the host cannot resolve this name, and such a name is never left to the proxy";
  }
  if (!resolves_names_) {
    return "the host cannot resolve this name; `hutch serve --proxy-dns` leaves that to the proxy";
  }
  return std::nullopt;
}

std::string UpstreamProxy::describe_refusal(int status) const {
  if (status == kLoginRequired) {
    return credentials_.empty() ? "the service's proxy wants a login; give one in its URL"
                                : "the service's proxy has refused its Basic login";
  }
  return std::string(
      trim(fmt::format("the service's proxy answered {} {}", status, http::reason_phrase(status))));
}

}  // namespace hutch::network
