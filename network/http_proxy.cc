#include "network/http_proxy.h"

#include <thread>
#include <vector>

#include "base/fail.h"
#include "network/wire.h"

namespace hutch::network {
namespace {

constexpr int kSwitchingProtocols = 101;

bool is_websocket(const http::Headers& headers) {
  return headers.lists("Upgrade", "websocket");
}

// RFC 9110, section 7.6.1.
void remove_hop_headers(http::Headers& headers) {
  const bool upgrades = is_websocket(headers);
  for (const char* name :
       {"Connection", "Keep-Alive", "Proxy-Connection", "TE", "Trailer", "Upgrade", "Expect"}) {
    headers.remove(name);
  }
  if (upgrades) {
    headers.add("Connection", "Upgrade");
    headers.add("Upgrade", "websocket");
  }
}

// Returns false at the end of the stream.
bool buffer_at_least(http::Stream& stream, size_t size) {
  while (stream.buffered().size() < size) {
    if (!stream.fill(http::kForever)) {
      return false;
    }
  }
  return true;
}

// RFC 6455, section 5.2. The end of a frame releases what the masker holds back.
bool pass_frame(http::Stream& server, http::Stream& client, Masker& masker) {
  if (!buffer_at_least(server, 2)) {
    return false;
  }
  const auto second = static_cast<uint8_t>(server.buffered()[1]);
  const size_t short_length = second & 0x7fU;
  const size_t length_width = short_length < 126 ? 0 : (short_length == 126 ? 2 : 8);
  const size_t header_size = 2 + length_width;
  if ((second & 0x80U) != 0 || !buffer_at_least(server, header_size)) {
    return false;
  }
  std::string output(server.buffered().substr(0, header_size));
  server.consume(header_size);
  uint64_t left =
      length_width == 0 ? short_length : WireReader(output.substr(2)).number(length_width);
  while (left > server.buffered().size()) {
    left -= server.buffered().size();
    client.write(std::exchange(output, {}) + masker.feed(server.buffered()), http::kForever);
    server.consume(server.buffered().size());
    if (!server.fill(http::kForever)) {
      return false;
    }
  }
  output += masker.feed(server.buffered().substr(0, left));
  server.consume(left);
  client.write(output + masker.finish(), http::kForever);
  return true;
}

void relay_masked_websocket(http::Stream& client, http::Stream& server, Masker& masker) {
  const auto carry = [&](http::Stream& sink, const auto& step) {
    try {
      while (step()) {
      }
      sink.finish_writing();
    } catch (const Error&) {
      client.abort();
      server.abort();
    }
  };
  const auto pass_to_server = [&] {
    server.write(client.buffered(), http::kForever);
    client.consume(client.buffered().size());
    return client.fill(http::kForever);
  };
  const std::jthread outbound([&] { carry(server, pass_to_server); });
  carry(client, [&] { return pass_frame(server, client, masker); });
}

}  // namespace

http::Incoming<http::Response> pass_request(http::Exchange& exchange, http::Request head,
                                            http::Stream& server) {
  remove_hop_headers(head.headers);
  http::BodyReader& body = exchange.body();
  const bool has_body = !body.done() || head.headers.find("Content-Length");
  http::BodyWriter writer(server, head,
                          has_body ? http::Framing::of(body.length()) : http::Framing::none());
  std::vector<char> piece(body.done() ? 0 : http::Stream::kBufferSize);
  while (!writer.finished()) {
    const std::string_view data(piece.data(), body.read(piece));
    try {
      if (body.done()) {
        writer.finish(data);
      } else {
        writer.write(data);
      }
    } catch (const Error& error) {
      // A server may answer and hang up before it has read everything.
      if (error.code() != ErrorCode::kDisconnected) {
        throw;
      }
      break;
    }
  }
  return http::read_response(server, head.method, http::kForever);
}

void pass_response(http::Exchange& exchange, http::Incoming<http::Response>& response,
                   http::Stream& server, Masker masker) {
  auto& [head, body] = response;
  for (auto& [name, value] : head.headers) {
    masker.mask(name);
    masker.mask(value);
  }
  if (head.status != kSwitchingProtocols) {
    head.headers.remove("Upgrade");
  }
  const bool is_last = head.headers.lists("Connection", "close") || !body.keeps_alive();
  remove_hop_headers(head.headers);

  if (head.status == kSwitchingProtocols) {
    if (!is_websocket(exchange.request().headers) || !is_websocket(head.headers)) {
      fail(ErrorCode::kUnavailable, "the server switched to a protocol that was not asked for");
    }
    http::Stream& client = exchange.take_over(head);
    if (masker.empty()) {
      http::relay(client, server, exchange.stop_token());
    } else {
      relay_masked_websocket(client, server, masker);
    }
    return;
  }

  if (is_last) {
    head.headers.add("Connection", "close");
  }
  http::BodyWriter& writer = exchange.begin(head, body.length());
  if (server.buffered().empty()) {
    writer.flush();
  }
  std::vector<char> piece(http::Stream::kBufferSize);
  while (const size_t size = body.read(piece)) {
    writer.write(masker.feed({piece.data(), size}));
  }
  writer.finish(masker.finish());
}

}  // namespace hutch::network
