#include "network/proxy/plain_http.h"

#include "base/format.h"
#include "network/http_proxy.h"

namespace hutch::network {
namespace {

constexpr int kMethodNotAllowed = 405;

void forward_to_proxy(HttpRelay& relay, http::Exchange& exchange, const UpstreamProxy& proxy,
                      const std::string& authority) {
  http::Request head = exchange.request();
  // A proxy answers TRACE with the request as it got it, login and all.
  if (http::equal_ignoring_case(head.method, "TRACE") ||
      http::equal_ignoring_case(head.method, "CONNECT")) {
    relay.refuse(exchange, kMethodNotAllowed, "TRACE and CONNECT are not passed to the proxy");
    return;
  }
  head.target = fmt::format("http://{}{}", authority, head.target);
  head.headers.set("Host", authority);
  head.headers.remove("Proxy-Authorization");
  if (!proxy.credentials().empty()) {
    head.headers.add("Proxy-Authorization", "Basic " + proxy.credentials());
  }

  // The guest's half-close is not passed on, since Squid would drop the request.
  ProxiedExchange proxied(exchange, std::move(head), relay.server());
  const int status = proxied.response().head.status;
  if (status == UpstreamProxy::kLoginRequired) {
    relay.refuse(exchange, kBadGateway, proxy.describe_refusal(status));
    return;
  }
  // A proxy's own error pages may quote the request, as Squid's do in their mailto link.
  Masker masker;
  if (status >= 300 && !proxy.credentials().empty()) {
    masker.add(proxy.credentials());
  }
  if (status == kSwitchingProtocols) {
    relay.interception().reply->proxy = ProxyState::kAbsent;
  }
  proxied.pass_response(std::move(masker));
}

}  // namespace

void serve_plain_http(Interception interception, const UpstreamProxy& proxy,
                      const http::TcpAddress& origin, const std::stop_token& stop) try {
  constexpr std::string_view kDefaultPort = ":80";
  std::string authority = origin.text();
  authority.resize(authority.size() -
                   (authority.ends_with(kDefaultPort) ? kDefaultPort.size() : 0));
  HttpRelay relay(std::move(interception), "tcp", stop);
  relay.serve(
      [&](http::Exchange& exchange) { forward_to_proxy(relay, exchange, proxy, authority); });
} catch (const std::exception&) {  // NOLINT(bugprone-empty-catch)
  // Both connections are closed by now, which is all that either side can be told.
}

}  // namespace hutch::network
