#include "api/previews/proxy.h"

#include "base/fail.h"
#include "base/text.h"
#include "network/http_proxy.h"
#include "service/fleet/managed_sandbox.h"
#include "service/fleet/previews.h"

namespace hutch::api {

namespace {

http::Reply refusal(int status, std::string_view why) {
  http::Reply reply{{status,
                     {{"Content-Type", "text/plain; charset=utf-8"},
                      {"X-Content-Type-Options", "nosniff"},
                      {"Cache-Control", "no-store"}}},
                    fmt::format("Hutch: {}\n", why)};
  if (status == 503) {
    reply.head.headers.add("Retry-After", "1");
  }
  return reply;
}

void serve(http::Exchange& exchange, const PreviewRequest& routed, const std::string& origin) try {
  pass_to_guest(exchange, routed, origin, [](http::Headers&) {});
} catch (const Error& error) {
  if (exchange.answer_started()) {
    throw;
  }
  // Only the error's code is shown: its message is meant for the tenant, and a visitor may be
  // anyone.
  const auto [head, body] =
      refusal(502, fmt::format("no server answered on port {} of the sandbox ({})",
                               routed.preview.port, error_code_name(error.code())));
  exchange.respond(head, body);
}

}  // namespace

void pass_to_guest(http::Exchange& exchange, const PreviewRequest& routed,
                   const std::string& origin, const std::function<void(http::Headers&)>& edit) {
  const uint16_t port = routed.preview.port;
  Sandbox::Connection connection =
      routed.managed->sandbox().connect_to_port(port, exchange.stop_token());
  http::Stream guest(std::move(connection.socket));
  const auto hang_up = [&] { guest.abort(); };
  const std::stop_callback on_leaving(exchange.stop_token(), hang_up);
  const std::stop_callback on_revoking(routed.revocation->get_token(), hang_up);

  http::Request head = exchange.request();
  translate_request(head.headers, origin, port);
  edit(head.headers);
  network::ProxiedExchange proxied(exchange, std::move(head), guest);
  http::Headers& headers = proxied.response().head.headers;
  translate_response(headers, origin, port);
  if (!routed.preview.is_public) {
    // A private preview's host name is its secret. A browser would send that name in Referer to
    // every site that the page links to.
    headers.set("Referrer-Policy", "same-origin");
  }
  proxied.pass_response();
}

http::Gate preview_gate(Previews& previews, PreviewSite site, CallLimits& limits) {
  return [&previews, site = std::move(site), &limits](const http::Request& request) {
    const auto refuse = [&](int status, std::string_view why) {
      return http::Verdict{.action = refusal(status, why), .delay = limits.delay_refusal({})};
    };
    const std::string host = to_lower(request.headers.find("Host").value_or(""));
    try {
      const std::optional<PreviewRequest> routed = previews.begin_request(site.label_in(host));
      if (!routed) {
        return refuse(404, "there is no preview at this address");
      }
      const Tenant& tenant = routed->managed->tenant();
      http::Handler handler = [permit = limits.admit(tenant, "preview requests"), routed = *routed,
                               origin = fmt::format("{}://{}", site.scheme(), host)](
                                  http::Exchange& exchange) { serve(exchange, routed, origin); };
      return http::Verdict{std::move(handler), tenant.name};
    } catch (const Error& error) {
      return refuse(503, error.what());
    }
  };
}

}  // namespace hutch::api
