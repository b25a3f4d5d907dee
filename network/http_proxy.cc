#include "network/http_proxy.h"

#include <vector>

#include "base/fail.h"
#include "network/secrets/masked_websocket.h"

namespace hutch::network {
namespace {

// How long the server may be silent before the masker gives up what only might begin a secret.
constexpr std::chrono::seconds kMaskerFlushDelay(1);

bool is_websocket(const http::Headers& headers) {
  return headers.lists("Upgrade", "websocket");
}

// RFC 9110, section 7.6.1.
void remove_hop_headers(http::Headers& headers) {
  const bool upgrades = is_websocket(headers);
  const bool takes_trailers = headers.lists("TE", "trailers");
  for (const char* name :
       {"Connection", "Keep-Alive", "Proxy-Connection", "TE", "Upgrade", "Expect"}) {
    headers.remove(name);
  }
  if (takes_trailers) {
    headers.add("TE", "trailers");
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

void mask_fields(http::Headers& fields, const Masker& masker) {
  for (auto& [name, value] : fields) {
    masker.mask(name);
    masker.mask(value);
  }
}

// Nothing if the body is silent for that long.
std::optional<size_t> read_within(http::BodyReader& body, std::span<char> into,
                                  http::Timeout timeout) try {
  body.set_timeout(timeout);
  return body.read(into);
} catch (const Error& error) {
  if (error.code() != ErrorCode::kTimeout) {
    throw;
  }
  return std::nullopt;
}

}  // namespace

ProxiedExchange::ProxiedExchange(http::Exchange& exchange, http::Request head, http::Stream& server,
                                 std::stop_token half_closed)
    : exchange_(exchange), server_(server), half_closed_(std::move(half_closed)) {
  remove_hop_headers(head.headers);
  http::BodyReader& body = exchange.body();
  const bool has_body = !body.done() || head.headers.find("Content-Length");
  request_.emplace(server, head,
                   has_body ? http::Framing::of(body.length()) : http::Framing::none());
  if (body.done()) {
    upload(body);
  } else {
    body.set_stop(upload_stop_.get_token());
    upload_ = std::async(std::launch::async, &ProxiedExchange::upload, this, std::ref(body));
  }
  try {
    response_.emplace(http::read_response(server, head.method, http::kForever));
  } catch (...) {
    end_upload();
    throw;
  }
}

void ProxiedExchange::upload(http::BodyReader& body) {
  std::vector<char> piece(body.done() ? 0 : http::Stream::kBufferSize);
  bool is_writing = true;
  try {
    // A server may answer the head alone.
    request_->flush();
    while (!request_->finished()) {
      is_writing = false;
      const std::string_view data(piece.data(), body.read(piece));
      is_writing = true;
      if (body.done()) {
        // A server that merges trailers into the head must not be sent to another site by one.
        http::Headers trailers = body.trailers();
        trailers.remove("Host");
        request_->finish(data, trailers);
      } else {
        request_->write(data);
      }
    }
    on_half_close_.emplace(half_closed_, [this] { server_.finish_writing(); });
  } catch (const Error& error) {
    // A server may answer and hang up before it has read everything, and that answer is still to be
    // read. But if the client has broken off, the server must not wait for the rest.
    if (!is_writing || error.code() != ErrorCode::kDisconnected) {
      server_.abort();
    }
  }
}

void ProxiedExchange::end_upload() noexcept {
  if (upload_.valid()) {
    upload_stop_.request_stop();
    server_.abort();
    upload_.wait();
  }
}

void ProxiedExchange::pass_response(Masker masker, std::optional<Excerpt> excerpt) {
  auto& [head, body] = response();
  mask_fields(head.headers, masker);
  if (head.status != kSwitchingProtocols) {
    head.headers.remove("Upgrade");
  }
  const bool is_last = head.headers.lists("Connection", "close") || !body.keeps_alive();
  remove_hop_headers(head.headers);
  if (head.status == kSwitchingProtocols) {
    pass_websocket(std::move(masker));
    return;
  }
  if (is_last) {
    head.headers.add("Connection", "close");
  }
  // Only close_notify says that a body which ends with its TLS connection is whole. Many servers
  // send none, so it is for the client to judge: it gets such a body in the same way.
  const bool ends_with_tls = server_.is_tls() && !excerpt && !body.length() && !body.is_chunked();
  http::BodyWriter& writer = ends_with_tls
                                 ? exchange_.begin(head, http::Framing::until_close())
                                 : exchange_.begin(head, excerpt ? excerpt->size : body.length());
  pass_body(writer, masker, excerpt.value_or(Excerpt{.size = UINT64_MAX}));
  if (ends_with_tls && server_.lacks_close_notify()) {
    fail(ErrorCode::kDisconnected, "the server ended its TLS connection without close_notify");
  }
  // A server that keeps the connection goes on reading the request.
  if (upload_.valid() && !is_last && (head.status < 400 || exchange_.leaves_connection_usable())) {
    upload_.get();
  }
}

void ProxiedExchange::pass_websocket(Masker masker) {
  const http::Response& head = response().head;
  if (!is_websocket(exchange_.request().headers) || !is_websocket(head.headers) ||
      upload_.valid()) {
    fail(ErrorCode::kUnavailable, "the server switched to a protocol that was not asked for");
  }
  on_half_close_.reset();
  http::Stream& client = exchange_.take_over(head);
  if (masker.empty()) {
    http::relay(client, server_, exchange_.stop_token());
  } else {
    relay_masked_websocket(client, server_, std::move(masker));
  }
}

void ProxiedExchange::pass_body(http::BodyWriter& writer, Masker& masker, Excerpt rest) {
  http::BodyReader& body = response().body;
  if (server_.buffered().empty()) {
    writer.flush();
  }
  std::vector<char> piece(http::Stream::kBufferSize);
  http::Timeout timeout = http::kForever;
  for (std::optional<size_t> size; (size = read_within(body, piece, timeout)) != 0;) {
    writer.write(take_excerpt(size ? masker.feed({piece.data(), *size}) : masker.flush(), rest));
    timeout = size && masker.held_size() > 0 ? http::Timeout(kMaskerFlushDelay) : http::kForever;
  }
  http::Headers trailers = body.trailers();
  mask_fields(trailers, masker);
  writer.finish(take_excerpt(masker.finish(), rest), trailers);
}

}  // namespace hutch::network
