#include "network/http_relay.h"

#include <poll.h>

#include <algorithm>
#include <array>

#include "base/fail.h"

namespace hutch::network {
namespace {

constexpr std::chrono::seconds kRequestHeadTime(60);
constexpr std::chrono::seconds kLingerTime(5);
// A connection that carries no request has a thread all the same.
constexpr std::chrono::milliseconds kIdleConnectionTime = std::chrono::minutes(2);
constexpr int kMisdirected = 421;

}  // namespace

HttpRelay::HttpRelay(Interception interception, std::string protocol, const std::stop_token& stop)
    : interception_(std::move(interception)),
      protocol_(std::move(protocol)),
      guest_(std::move(interception_.guest)),
      server_(std::move(interception_.server)),
      on_stop_(stop, [this] {
        guest_.abort();
        server_.abort();
      }) {}

void HttpRelay::serve(const http::Handler& forward) {
  http::ConnectionSignals signals;
  for (bool usable = true; usable && await_request();) {
    interception_.reply->proxy = ProxyState::kBusy;
    http::Exchange exchange(guest_, http::read_request(guest_, kRequestHeadTime), signals,
                            http::kForever);
    answer(exchange, forward);
    usable = exchange.leaves_connection_usable();
  }
  interception_.reply->proxy = ProxyState::kBetweenRequests;
  hang_up();
}

// When the server closes an idle connection, the guest must see that too.
bool HttpRelay::await_request() {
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

void HttpRelay::answer(http::Exchange& exchange, const http::Handler& forward) const {
  if (server_failure_) {
    refuse(exchange, kBadGateway, *server_failure_);
    return;
  }
  if (!is_for_this_server(exchange.request())) {
    refuse(exchange, kMisdirected,
           fmt::format("the request is for another host than its {}connection",
                       guest_.is_tls() ? "TLS " : ""));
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

// A proxy, or a server that hosts many sites, routes by Host or by an absolute target, and would
// hand the request to whichever site they name. So both must agree with the connection's name.
bool HttpRelay::is_for_this_server(const http::Request& request) const {
  const auto is_host = [](const http::Header& header) {
    return http::equal_ignoring_case(header.name, "Host");
  };
  const std::string_view host = request.headers.find("Host").value_or("");
  const size_t colon = std::min(host.find(':'), host.size());
  if (!request.target.starts_with('/') ||
      parse_host_name(host.substr(0, colon)).value_or("") != interception_.name) {
    return false;
  }
  return interception_.name.empty() ||
         (std::ranges::count_if(request.headers, is_host) == 1 &&
          host.find_first_not_of("0123456789", colon + 1) == std::string_view::npos);
}

void HttpRelay::record(const std::string& reason) const {
  interception_.denials->add({.protocol = protocol_,
                              .name = interception_.name,
                              .address = interception_.endpoint.address.text(),
                              .port = interception_.endpoint.port,
                              .reason = reason});
}

void HttpRelay::refuse(http::Exchange& exchange, int status, const std::string& reason) const {
  record(reason);
  const std::string& name = interception_.name;
  exchange.respond({status, {{"Content-Type", "text/plain"}, {"Connection", "close"}}},
                   fmt::format("Hutch's gateway, for {}: {}\n",
                               name.empty() ? interception_.endpoint.text() : name, reason));
}

// Closing with input unread would reset the guest's connection, and could cost it the answer.
void HttpRelay::hang_up() {
  server_.abort();
  guest_.finish_writing();
  do {
    guest_.consume(guest_.buffered().size());
  } while (guest_.fill(kLingerTime));
}

}  // namespace hutch::network
