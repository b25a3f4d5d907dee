#include "network/secrets/interception.h"

#include <algorithm>

#include "base/fail.h"
#include "network/http_proxy.h"
#include "network/secrets/substitution.h"

namespace hutch::network {
namespace {

constexpr std::chrono::seconds kHandshakeTime(60);

void refuse_compressed(const http::Incoming<http::Response>& response) {
  const http::Headers& headers = response.head.headers;
  const auto is_identity = [](std::string_view coding) {
    return http::equal_ignoring_case(coding, "identity");
  };
  if (!headers.items("Sec-WebSocket-Extensions").empty() ||
      !(response.body.done() ||
        std::ranges::all_of(headers.items("Content-Encoding"), is_identity))) {
    fail(ErrorCode::kUnsupported,
         "the server's answer is in a coding that was not asked for, so it cannot be searched for "
         "the secret");
  }
}

void forward_with_secrets(HttpRelay& relay, http::Exchange& exchange, const SecretStore& store) {
  const Interception& interception = relay.interception();
  const std::vector<Secret> secrets = store.find_for(interception.profile->settings(),
                                                     interception.name, interception.endpoint.port);
  http::Request head = exchange.request();
  Masker masker = substitute_secrets(head.headers, secrets);
  // The masker could not see into a compressed answer.
  head.headers.set("Accept-Encoding", "identity");
  head.headers.remove("Sec-WebSocket-Extensions");
  const std::optional<ByteRange> range =
      masker.empty() ? std::nullopt : widen_range(head.headers, masker.max_match_size());

  ProxiedExchange proxied(exchange, std::move(head), relay.server(), interception.half_closed);
  http::Incoming<http::Response>& response = proxied.response();
  std::optional<Excerpt> excerpt;
  // Even if this request carried no secret, the server may have kept one from an earlier request.
  if (!masker.empty()) {
    refuse_compressed(response);
    excerpt = narrow_range(response.head, range);
  }
  if (response.head.status == kSwitchingProtocols) {
    interception.reply->proxy = ProxyState::kAbsent;
  }
  proxied.pass_response(std::move(masker), excerpt);
}

}  // namespace

void serve_interception(Interception interception, const SecretStore& store, Authority& authority,
                        const std::stop_token& stop) try {
  HttpRelay relay(std::move(interception), "https", stop);
  const std::string& name = relay.interception().name;
  std::optional<http::TlsContext> guest_tls;
  try {
    guest_tls = authority.server_context_for(name);
  } catch (const Error& error) {
    relay.record(error.what());
    return;
  }
  relay.guest().accept_tls(*guest_tls, kHandshakeTime);
  try {
    relay.server().connect_tls(relay.interception().profile->client_tls(), name, kHandshakeTime);
  } catch (const Error& error) {
    relay.note_server_failure(error.what());
  }
  relay.serve([&](http::Exchange& exchange) { forward_with_secrets(relay, exchange, store); });
} catch (const std::exception&) {  // NOLINT(bugprone-empty-catch)
  // Both connections are closed by now, which is all that either side can be told.
}

}  // namespace hutch::network
