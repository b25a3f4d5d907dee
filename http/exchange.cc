#include "http/exchange.h"

#include <poll.h>

#include "base/fail.h"
#include "base/io.h"

namespace hutch::http {

namespace {

constexpr int kBeatsBeforeLateHead = 3;

int status_for(const std::exception& error) {
  const auto* known = dynamic_cast<const Error*>(&error);
  switch (known != nullptr ? known->code() : ErrorCode::kInternal) {
    case ErrorCode::kInvalidArgument:
      return 400;
    case ErrorCode::kTimeout:
      return 408;
    case ErrorCode::kLimitExceeded:
      return 413;
    case ErrorCode::kBusy:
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
  const std::scoped_lock lock(mutex_);
  filler_.clear();
  const bool is_late = std::exchange(is_deferred_, false) && response_;
  (is_late ? *response_ : begin(std::move(head), body.size())).finish(body);
}

std::string Exchange::respond_unsent(Reply reply) {
  return begin(std::move(reply.head), reply.body.size()).finish_unsent(reply.body);
}

BodyWriter& Exchange::begin(Response head, std::optional<uint64_t> length) {
  return begin(std::move(head),
               length || request_.body.is_http11() ? Framing::of(length) : Framing::until_close());
}

BodyWriter& Exchange::begin(Response head, Framing framing) {
  if (request().method == "HEAD" || head.status == 204 || head.status == 304) {
    framing = Framing::none();
  }
  ends_with_connection_ = framing.kind == Framing::Kind::kUntilClose;
  keep_alive_ = request_.body.is_http11() && request_.body.keeps_alive() && request_.body.done() &&
                !ends_with_connection_ && !signals_.draining.stop_requested() &&
                !head.headers.lists("Connection", "close");
  if (!keep_alive_) {
    head.headers.set("Connection", "close");
  }
  for (const Header& header : added_headers_) {
    head.headers.add(header.name, header.value);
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

void Exchange::keep_alive(std::string filler) {
  const std::scoped_lock lock(mutex_);
  response_.value().flush();
  filler_ = std::move(filler);
}

void Exchange::keep_alive(Response head, std::string filler) {
  const std::scoped_lock lock(mutex_);
  is_deferred_ = true;
  late_head_ = std::move(head);
  filler_ = std::move(filler);
}

void Exchange::write(std::string_view data) {
  const std::scoped_lock lock(mutex_);
  response_.value().write(data);
}

void Exchange::finish(std::string_view data) {
  const std::scoped_lock lock(mutex_);
  filler_.clear();
  response_.value().finish(data);
}

// A writable socket takes these few bytes at once. While the handler is writing, or the client has
// yet to read, the response is not silent.
void Exchange::beat() try {
  const std::unique_lock lock(mutex_, std::try_to_lock);
  ++beats_;
  if (!lock || filler_.empty() || (late_head_ && beats_ < kBeatsBeforeLateHead) ||
      !wait_ready(stream_.fd(), POLLOUT, {})) {
    return;
  }
  BodyWriter& writer = late_head_ ? begin(*std::exchange(late_head_, {})) : response_.value();
  writer.set_timeout(std::chrono::milliseconds(0));
  writer.write(filler_);
  writer.set_timeout(timeout_);
} catch (const Error&) {
  stream_.abort();
}

void Exchange::serve(const Handler& handler, const Refuser& refuser) {
  const auto end_heartbeat = [this] {
    const std::scoped_lock lock(mutex_);
    filler_.clear();
  };
  try {
    handler(*this);
    if (!answer_started()) {
      fail(ErrorCode::kInternal, "the request was left unanswered");
    }
  } catch (const std::exception& error) {
    end_heartbeat();
    if (!answer_started()) {
      Reply reply = refuser(error);
      respond(std::move(reply.head), reply.body);
    }
  }
}

}  // namespace hutch::http
