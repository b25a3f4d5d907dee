#include "http/client.h"

namespace hutch::http {

namespace {

constexpr size_t kMaxIdleConnections = 8;
// Well under the server's idle timeout, so that it never closes a connection as we start to use it.
constexpr std::chrono::seconds kMaxIdleTime(30);

}  // namespace

Call::Call(Client& client, const Request& head, Framing framing, const std::stop_token& stop)
    : client_(client),
      method_(head.method),
      stream_(client.take()),
      request_(*stream_, head, framing) {
  on_stop_.emplace(stop, [this] { stream_->abort(); });
}

Call::~Call() {
  on_stop_.reset();
  if (request_.finished() && response_ && response_->head.status != 101 && response_->body.done() &&
      response_->body.keeps_alive()) {
    client_.give_back(std::move(stream_));
  }
}

Incoming<Response>& Call::response(Timeout timeout) {
  if (!response_) {
    response_.emplace(read_response(*stream_, method_, timeout));
  }
  return *response_;
}

std::unique_ptr<Stream> Client::take() {
  {
    const std::scoped_lock lock(mutex_);
    while (!idle_.empty()) {
      Idle idle = std::move(idle_.back());
      idle_.pop_back();
      if (std::chrono::steady_clock::now() - idle.since < kMaxIdleTime && idle.stream->is_quiet()) {
        return std::move(idle.stream);
      }
    }
  }
  return dial_();
}

void Client::give_back(std::unique_ptr<Stream> stream) {
  const std::scoped_lock lock(mutex_);
  if (idle_.size() < kMaxIdleConnections) {
    idle_.push_back({std::move(stream), std::chrono::steady_clock::now()});
  }
}

}  // namespace hutch::http
