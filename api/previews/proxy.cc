#include "api/previews/proxy.h"

#include "base/fail.h"
#include "base/text.h"
#include "network/http_proxy.h"
#include "service/fleet/managed_sandbox.h"
#include "service/fleet/previews.h"

namespace hutch::api {

namespace {

void refuse(http::Exchange& exchange, int status, std::string_view why) {
  exchange.respond({status,
                    {{"Content-Type", "text/plain; charset=utf-8"},
                     {"X-Content-Type-Options", "nosniff"},
                     {"Cache-Control", "no-store"}}},
                   fmt::format("Hutch: {}\n", why));
}

void pass_on(http::Exchange& exchange, const PreviewRequest& routed, const std::string& origin) {
  const uint16_t port = routed.preview.port;
  Sandbox::Connection connection =
      routed.managed->sandbox().connect_to_port(port, exchange.stop_token());
  http::Stream guest(std::move(connection.socket));
  const auto hang_up = [&] { guest.abort(); };
  const std::stop_callback on_leaving(exchange.stop_token(), hang_up);
  const std::stop_callback on_revoking(routed.revocation->get_token(), hang_up);

  http::Request head = exchange.request();
  translate_request(head.headers, origin, port);
  http::Incoming<http::Response> response = network::pass_request(exchange, std::move(head), guest);
  http::Headers& headers = response.head.headers;
  translate_response(headers, origin, port);
  if (!routed.preview.is_public) {
    // A private preview's host name is its secret. A browser would send that name in Referer to
    // every site that the page links to.
    headers.set("Referrer-Policy", "same-origin");
  }
  network::pass_response(exchange, response, guest);
}

}  // namespace

void serve_preview(http::Exchange& exchange, Previews& previews, const PreviewSite& site) {
  const std::string host = to_lower(exchange.request().headers.find("Host").value_or(""));
  std::optional<PreviewRequest> routed;
  try {
    routed = previews.begin_request(site.label_in(host));
  } catch (const Error& error) {
    refuse(exchange, 503, error.what());
    return;
  }
  if (!routed) {
    refuse(exchange, 404, "there is no preview at this address");
    return;
  }
  try {
    pass_on(exchange, *routed, fmt::format("{}://{}", site.scheme(), host));
  } catch (const Error& error) {
    if (exchange.answer_started()) {
      throw;
    }
    // Only the error's code is shown: its message is meant for the tenant, and a visitor may be
    // anyone.
    refuse(exchange, 502,
           fmt::format("no server answered on port {} of the sandbox ({})", routed->preview.port,
                       error_code_name(error.code())));
  }
}

}  // namespace hutch::api
