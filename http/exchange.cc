#include "http/exchange.h"

#include "base/fail.h"

namespace hutch::http {

namespace {

constexpr std::chrono::seconds kLingerTime(5);

// Closing with input unread resets the connection, which can destroy the answer before the client
// has seen it (RFC 9112, section 9.6). Many clients read nothing until they have sent everything.
void linger(Stream& stream) {
  stream.finish_writing();
  const auto end = std::chrono::steady_clock::now() + kLingerTime;
  do {
    stream.consume(stream.buffered().size());
  } while (std::chrono::steady_clock::now() < end && stream.fill(std::chrono::seconds(1)));
}

bool await_request(Stream& stream, Timeout timeout, const std::stop_token& draining) {
  const std::stop_callback on_drain(draining, [&] { stream.abort(); });
  return !stream.buffered().empty() || stream.fill(timeout);
}

std::optional<Incoming<Request>> read_or_refuse(Stream& stream, const ServeOptions& options) {
  try {
    return read_request(stream, options.head_timeout);
  } catch (const Error& error) {
    Reply reply = options.refusal(error);
    reply.head.headers.set("Connection", "close");
    BodyWriter writer(stream, reply.head, Framing::of(reply.body.size()));
    writer.set_timeout(options.body_timeout);
    writer.finish(reply.body);
    return std::nullopt;
  }
}

void handle_or_refuse(Exchange& exchange, const Handler& handler, const ServeOptions& options) {
  try {
    handler(exchange);
    if (!exchange.answer_started()) {
      fail(ErrorCode::kInternal, "the request was left unanswered");
    }
  } catch (const std::exception& error) {
    if (!exchange.answer_started()) {
      Reply reply = options.refusal(error);
      exchange.respond(std::move(reply.head), reply.body);
    }
  }
}

int status_for(const std::exception& error) {
  const auto* known = dynamic_cast<const Error*>(&error);
  switch (known != nullptr ? known->code() : ErrorCode::kInternal) {
    case ErrorCode::kInvalidArgument:
      return 400;
    case ErrorCode::kTimeout:
      return 408;
    case ErrorCode::kLimitExceeded:
      return 413;
    case ErrorCode::kUnavailable:
      return 503;
    default:
      return 500;
  }
}

}  // namespace

Reply plain_refusal(const std::exception& error) {
  return {{status_for(error), {{"Content-Type", "text/plain; charset=utf-8"}}},
          std::string(error.what()) + "\n"};
}

Exchange::Exchange(Stream& stream, Incoming<Request> request, ConnectionSignals& signals,
                   Timeout timeout)
    : stream_(stream),
      request_(std::move(request)),
      signals_(signals),
      awaits_continue_(request_.head.headers.lists("Expect", "100-continue")) {
  set_timeout(timeout);
}

void Exchange::set_timeout(Timeout timeout) {
  timeout_ = timeout;
  request_.body.set_timeout(timeout);
}

BodyReader& Exchange::body() {
  if (std::exchange(awaits_continue_, false) && !answer_started()) {
    stream_.write("HTTP/1.1 100 Continue\r\n\r\n", timeout_);
  }
  return request_.body;
}

void Exchange::respond(Response head, std::string_view body) {
  begin(std::move(head), body.size()).finish(body);
}

BodyWriter& Exchange::begin(Response head, std::optional<uint64_t> length) {
  Framing framing = Framing::of(length);
  if (request().method == "HEAD" || head.status == 204 || head.status == 304) {
    framing = Framing::none();
  } else if (!length && !request_.body.is_http11()) {
    framing = Framing::until_close();
  }
  keep_alive_ = request_.body.is_http11() && request_.body.keeps_alive() && request_.body.done() &&
                !signals_.draining.stop_requested() && !head.headers.lists("Connection", "close");
  if (!keep_alive_) {
    head.headers.set("Connection", "close");
  }
  status_ = head.status;
  response_.emplace(stream_, head, framing);
  response_->set_timeout(timeout_);
  return *response_;
}

Stream& Exchange::take_over(const Response& head) {
  signals_.taken_over = true;
  keep_alive_ = false;
  status_ = head.status;
  response_.emplace(stream_, head, Framing::none());
  response_->set_timeout(timeout_);
  response_->finish();
  return stream_;
}

bool Exchange::leaves_connection_usable() const {
  return keep_alive_ && response_ && response_->finished();
}

void serve_connection(Stream& stream, const Handler& handler, const ServeOptions& options,
                      ConnectionSignals& signals) {
  try {
    while (await_request(stream, options.idle_timeout, signals.draining)) {
      std::optional<Incoming<Request>> request = read_or_refuse(stream, options);
      if (!request) {
        linger(stream);
        return;
      }
      Exchange exchange(stream, std::move(*request), signals, options.body_timeout);
      handle_or_refuse(exchange, handler, options);
      if (!exchange.leaves_connection_usable()) {
        linger(stream);
        return;
      }
    }
  } catch (const Error&) {
    // The client has left or gone silent, and there is nobody else to tell.
    stream.abort();
  }
}

}  // namespace hutch::http
