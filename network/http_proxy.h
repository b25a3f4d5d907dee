#pragma once

#include <functional>
#include <future>
#include <optional>
#include <stop_token>

#include "http/exchange.h"
#include "network/secrets/masker.h"
#include "network/secrets/ranges.h"

namespace hutch::network {

// The HTTP status that begins a WebSocket.
inline constexpr int kSwitchingProtocols = 101;

// Passes one HTTP exchange on to a server. Both bodies stream, at the same time if the server
// answers early, and trailers and a WebSocket upgrade are kept. Its users, such as previews and the
// secret proxy, edit the heads on the way.
class ProxiedExchange {
 public:
  // Sends `head` with the body of the exchange's request, and waits for the head of the server's
  // answer. `half_closed` fires once the client will send nothing more, which is passed on too.
  ProxiedExchange(http::Exchange& exchange, http::Request head, http::Stream& server,
                  std::stop_token half_closed = {});
  ProxiedExchange(const ProxiedExchange&) = delete;
  ProxiedExchange& operator=(const ProxiedExchange&) = delete;
  ~ProxiedExchange() { end_upload(); }

  http::Incoming<http::Response>& response() { return response_.value(); }

  // Sends the answer on to the client, masked, and cut to `excerpt` if there is one. After a 101,
  // it returns when the WebSocket has ended.
  void pass_response(Masker masker = {}, std::optional<Excerpt> excerpt = {});

 private:
  void upload(http::BodyReader& body);
  void end_upload() noexcept;
  void pass_websocket(Masker masker);
  void pass_body(http::BodyWriter& writer, Masker& masker, Excerpt rest);

  http::Exchange& exchange_;
  http::Stream& server_;
  const std::stop_token half_closed_;
  std::optional<http::BodyWriter> request_;
  std::optional<std::stop_callback<std::function<void()>>> on_half_close_;
  std::stop_source upload_stop_;
  // Has a thread only if the request has a body.
  std::future<void> upload_;
  std::optional<http::Incoming<http::Response>> response_;
};

}  // namespace hutch::network
