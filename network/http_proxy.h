#pragma once

#include "http/exchange.h"
#include "network/secrets/masker.h"
#include "network/secrets/ranges.h"

// The two halves of passing one HTTP exchange on to a server. Bodies stream, and a WebSocket
// upgrade is kept. Previews and the secret proxy each edit the heads in between.

namespace hutch::network {

// The HTTP status that begins a WebSocket.
inline constexpr int kSwitchingProtocols = 101;

// Sends `head` with the body of the exchange's request, and returns the server's answer.
http::Incoming<http::Response> pass_request(http::Exchange& exchange, http::Request head,
                                            http::Stream& server);

// Sends the server's answer on to the client, masked, and cut to `excerpt` if there is one. After a
// 101, it returns when the WebSocket has ended.
void pass_response(http::Exchange& exchange, http::Incoming<http::Response>& response,
                   http::Stream& server, Masker masker = {}, std::optional<Excerpt> excerpt = {});

}  // namespace hutch::network
