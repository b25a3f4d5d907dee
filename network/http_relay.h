#pragma once

#include <functional>
#include <memory>
#include <stop_token>
#include <string>

#include "http/exchange.h"
#include "hutch/fd.h"
#include "network/policy/denial_log.h"
#include "network/profile.h"
#include "network/replies/pending_replies.h"

namespace hutch::network {

inline constexpr int kBadGateway = 502;

// A guest's connection whose HTTP the gateway reads, request by request. No byte of that has been
// consumed from either socket yet.
struct Interception {
  Fd guest;
  Fd server;
  // From SNI or the first Host. Empty only for plain HTTP to an address.
  std::string name;
  Endpoint endpoint;
  std::shared_ptr<const Profile> profile;
  std::shared_ptr<DenialLog> denials;
  std::shared_ptr<PendingReply> reply;
  // Fires once the guest will send nothing more.
  std::stop_token half_closed = {};
};

// Serves the requests of one Interception on the calling thread, and refuses those that are for
// another host than the one that the policy has judged.
class HttpRelay {
 public:
  // `protocol` is that of its denials. On `stop`, whichever call is blocked fails.
  HttpRelay(Interception interception, std::string protocol, const std::stop_token& stop);

  const Interception& interception() const { return interception_; }
  http::Stream& guest() { return guest_; }
  http::Stream& server() { return server_; }

  // There is no usable connection to the server, which the guest will be told in HTTP.
  void note_server_failure(std::string reason) { server_failure_ = std::move(reason); }
  // Gives each request to `forward`, until the connection ends. If that throws before it has
  // answered, the guest gets 502.
  void serve(const http::Handler& forward);

  // Each adds a denial. refuse() also answers with the reason, and ends the connection.
  void record(const std::string& reason) const;
  void refuse(http::Exchange& exchange, int status, const std::string& reason) const;

 private:
  bool await_request();
  void answer(http::Exchange& exchange, const http::Handler& forward) const;
  bool is_for_this_server(const http::Request& request) const;
  void hang_up();

  Interception interception_;
  const std::string protocol_;
  http::Stream guest_;
  http::Stream server_;
  const std::stop_callback<std::function<void()>> on_stop_;
  Refusal server_failure_;
};

}  // namespace hutch::network
