#include "network/http_proxy.h"

#include <vector>

#include "base/fail.h"
#include "network/secrets/masked_websocket.h"

namespace hutch::network {
namespace {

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

// Cuts the excerpt out of a body that comes in pieces.
std::string_view take_excerpt(std::string_view piece, Excerpt& rest) {
  const size_t skipped = std::min<uint64_t>(rest.offset, piece.size());
  piece = piece.substr(skipped, rest.size);
  rest.offset -= skipped;
  rest.size -= piece.size();
  return piece;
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
                   http::Stream& server, Masker masker, std::optional<Excerpt> excerpt) {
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
      relay_masked_websocket(client, server, std::move(masker));
    }
    return;
  }

  if (is_last) {
    head.headers.add("Connection", "close");
  }
  http::BodyWriter& writer = exchange.begin(head, excerpt ? excerpt->size : body.length());
  Excerpt rest = excerpt.value_or(Excerpt{.size = UINT64_MAX});
  if (server.buffered().empty()) {
    writer.flush();
  }
  std::vector<char> piece(http::Stream::kBufferSize);
  while (const size_t size = body.read(piece)) {
    writer.write(take_excerpt(masker.feed({piece.data(), size}), rest));
  }
  writer.finish(take_excerpt(masker.finish(), rest));
}

}  // namespace hutch::network
