#include "network/secrets/interception.h"

#include <poll.h>

#include <algorithm>
#include <array>

#include "base/fail.h"
#include "network/http_proxy.h"
#include "network/secrets/substitution.h"

namespace hutch::network {
namespace {

constexpr std::chrono::seconds kHandshakeTime(60);
constexpr std::chrono::seconds kLingerTime(5);
// A connection that carries no request has a thread all the same.
constexpr std::chrono::milliseconds kIdleConnectionTime = std::chrono::minutes(2);
constexpr int kMisdirected = 421;
constexpr int kBadGateway = 502;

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

// Proxies the requests of one Interception, on the calling thread.
class InterceptedConnection {
 public:
  InterceptedConnection(Interception interception, const SecretStore& store)
      : interception_(std::move(interception)),
        store_(store),
        guest_(std::move(interception_.guest)),
        server_(std::move(interception_.server)) {}

  void run(Authority& authority);

  void abort() const {
    guest_.abort();
    server_.abort();
  }

 private:
  bool await_request();
  void answer(http::Exchange& exchange);
  void forward(http::Exchange& exchange);
  bool is_for_this_server(const http::Request& request) const;
  void refuse(http::Exchange& exchange, int status, const std::string& reason) const;
  void record(const std::string& reason) const;
  void hang_up();

  Interception interception_;
  const SecretStore& store_;
  http::Stream guest_;
  http::Stream server_;
  // Why there is no verified connection to the server. The guest is told in HTTP.
  Refusal server_failure_;
};

void InterceptedConnection::run(Authority& authority) {
  std::optional<http::TlsContext> guest_tls;
  try {
    guest_tls = authority.server_context_for(interception_.name);
  } catch (const Error& error) {
    record(error.what());
    return;
  }
  guest_.accept_tls(*guest_tls, kHandshakeTime);
  try {
    server_.connect_tls(interception_.profile->client_tls(), interception_.name, kHandshakeTime);
  } catch (const Error& error) {
    server_failure_ = error.what();
  }
  http::ConnectionSignals signals;
  for (bool usable = true; usable && await_request();) {
    interception_.reply->proxy = ProxyState::kBusy;
    http::Exchange exchange(guest_, http::read_request(guest_, kHandshakeTime), signals,
                            http::kForever);
    answer(exchange);
    usable = exchange.leaves_connection_usable();
  }
  interception_.reply->proxy = ProxyState::kBetweenRequests;
  hang_up();
}

// When the server closes an idle connection, the guest must see that too.
bool InterceptedConnection::await_request() {
  if (guest_.has_input()) {
    return true;
  }
  interception_.reply->proxy = ProxyState::kBetweenRequests;
  std::array<pollfd, 2> ends = {{{.fd = guest_.fd(), .events = POLLIN},
                                 {.fd = server_failure_ ? -1 : server_.fd(), .events = POLLRDHUP}}};
  const auto wait = [&] { return ::poll(ends.data(), ends.size(), kIdleConnectionTime.count()); };
  return check(retry_interrupted(wait), "wait") > 0 && ends[1].revents == 0 &&
         guest_.fill(kIdleConnectionTime);
}

void InterceptedConnection::answer(http::Exchange& exchange) {
  if (server_failure_) {
    refuse(exchange, kBadGateway, *server_failure_);
    return;
  }
  if (!is_for_this_server(exchange.request())) {
    refuse(exchange, kMisdirected, "the request is for another host than its TLS connection");
    return;
  }
  try {
    forward(exchange);
  } catch (const Error& error) {
    if (exchange.answer_started()) {
      throw;
    }
    // A server may close a connection just as a request is sent on it. Clients know that, and send
    // the request again if the connection closes without an answer.
    if (error.code() != ErrorCode::kDisconnected) {
      refuse(exchange, kBadGateway, error.what());
    }
  }
}

void InterceptedConnection::forward(http::Exchange& exchange) {
  const std::vector<Secret> secrets = store_.find_for(
      interception_.profile->settings(), interception_.name, interception_.endpoint.port);
  http::Request head = exchange.request();
  Masker masker = substitute_secrets(head.headers, secrets);
  // The masker could not see into a compressed answer.
  head.headers.set("Accept-Encoding", "identity");
  head.headers.remove("Sec-WebSocket-Extensions");
  const std::optional<ByteRange> range =
      masker.empty() ? std::nullopt : widen_range(head.headers, masker.max_match_size());

  ProxiedExchange proxied(exchange, std::move(head), server_, interception_.half_closed);
  http::Incoming<http::Response>& response = proxied.response();
  std::optional<Excerpt> excerpt;
  // Even if this request carried no secret, the server may have kept one from an earlier request.
  if (!masker.empty()) {
    refuse_compressed(response);
    excerpt = narrow_range(response.head, range);
  }
  if (response.head.status == kSwitchingProtocols) {
    interception_.reply->proxy = ProxyState::kAbsent;
  }
  proxied.pass_response(std::move(masker), excerpt);
}

// A server that hosts many sites routes by Host or by an absolute target, and would hand the secret
// to whichever site they name. So both must agree with SNI.
bool InterceptedConnection::is_for_this_server(const http::Request& request) const {
  const auto is_host = [](const http::Header& header) {
    return http::equal_ignoring_case(header.name, "Host");
  };
  const std::string_view host = request.headers.find("Host").value_or("");
  const size_t colon = std::min(host.find(':'), host.size());
  return request.target.starts_with('/') && std::ranges::count_if(request.headers, is_host) == 1 &&
         parse_host_name(host.substr(0, colon)) == interception_.name &&
         host.find_first_not_of("0123456789", colon + 1) == std::string_view::npos;
}

void InterceptedConnection::record(const std::string& reason) const {
  interception_.denials->add({.protocol = "https",
                              .name = interception_.name,
                              .address = interception_.endpoint.address.text(),
                              .port = interception_.endpoint.port,
                              .reason = reason});
}

void InterceptedConnection::refuse(http::Exchange& exchange, int status,
                                   const std::string& reason) const {
  record(reason);
  exchange.respond({status, {{"Content-Type", "text/plain"}, {"Connection", "close"}}},
                   fmt::format("Hutch's gateway, for {}: {}\n", interception_.name, reason));
}

// Closing with input unread would reset the guest's connection, and could cost it the answer.
void InterceptedConnection::hang_up() {
  server_.abort();
  guest_.finish_writing();
  do {
    guest_.consume(guest_.buffered().size());
  } while (guest_.fill(kLingerTime));
}

}  // namespace

void serve_interception(Interception interception, const SecretStore& store, Authority& authority,
                        const std::stop_token& stop) try {
  InterceptedConnection connection(std::move(interception), store);
  const std::stop_callback on_stop(stop, [&] { connection.abort(); });
  connection.run(authority);
} catch (const std::exception&) {  // NOLINT(bugprone-empty-catch)
  // Both connections are closed by now, which is all that either side can be told.
}

}  // namespace hutch::network
