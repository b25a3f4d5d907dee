#pragma once

#include <array>

#include "base/unix_socket.h"
#include "http/client.h"
#include "http/server.h"
#include "http/socket.h"

namespace hutch::http {

inline constexpr Timeout kTimeout = std::chrono::seconds(30);

// A server on a free loopback port, and ways to talk to it.
class TestServer {
 public:
  explicit TestServer(Handler handler, ServerOptions options = {},
                      std::optional<TlsContext> tls = std::nullopt)
      : TestServer(Listener{.gate = admit_all(std::move(handler)), .tls = std::move(tls)},
                   std::move(options)) {}

  TestServer(Listener listener, ServerOptions options) {
    listener.socket = listen_tcp("127.0.0.1", 0);
    std::vector<Listener> listeners;
    listeners.push_back(std::move(listener));
    port_ = local_port(listeners[0].socket.get());
    server_.emplace(std::move(listeners), std::move(options));
  }

  Server& server() { return *server_; }

  std::unique_ptr<Stream> connect() const {
    return std::make_unique<Stream>(connect_tcp("127.0.0.1", port_, std::chrono::seconds(30)));
  }

  // Sends raw bytes, and returns all that comes back before the server closes.
  std::string converse(std::string_view request) const {
    const auto stream = connect();
    stream->write(request, kTimeout);
    return read_to_end(*stream);
  }

  static std::string read_to_end(Stream& stream) {
    std::string text;
    std::array<char, 4096> piece{};
    while (const size_t count = stream.read(piece, kTimeout)) {
      text.append(piece.data(), count);
    }
    return text;
  }

 private:
  uint16_t port_ = 0;
  std::optional<Server> server_;
};

// Streams a request's body back as it arrives.
inline void echo(Exchange& exchange) {
  BodyReader& request = exchange.body();
  BodyWriter& response = exchange.begin({});
  std::array<char, 4096> piece{};
  while (const size_t count = request.read(piece)) {
    response.write({piece.data(), count});
  }
  response.finish();
}

// Answers with the request's body, once it is all there.
inline void echo_whole(Exchange& exchange) {
  exchange.respond({}, exchange.body().read_all(size_t{8} << 20));
}

inline std::string post(Client& client, std::string_view body) {
  Call call(client, {"POST", "/"}, Framing::of(body.size()));
  call.request().finish(body);
  return call.response(kTimeout).body.read_all(size_t{8} << 20);
}

// Two connected streams.
struct StreamPair {
  std::pair<Fd, Fd> sockets = make_socket_pair();
  Stream near{std::move(sockets.first)};
  Stream far{std::move(sockets.second)};
};

}  // namespace hutch::http
