#include "guest-agent/call.h"

#include <algorithm>
#include <new>

#include "base/fail.h"

namespace hutch::agent {
namespace {

ErrorCode code_of(const std::exception& error) {
  if (const auto* own = dynamic_cast<const Error*>(&error)) {
    return own->code();
  }
  const bool no_memory = dynamic_cast<const std::bad_alloc*>(&error) != nullptr;
  return no_memory ? ErrorCode::kOutOfMemory : ErrorCode::kInternal;
}

bool is_request(const Frame& frame) {
  return !frame.is<Ack>() && !frame.is<Ping>();
}

}  // namespace

Failure to_failure(const std::exception& error) {
  constexpr size_t kMaxMessageSize = 16 * kKiB;
  return {.code = std::string(error_code_name(code_of(error))),
          .message = std::string(std::string_view(error.what()).substr(0, kMaxMessageSize))};
}

Call::Call(uint64_t id, std::function<void()> on_wake) : id_(id), on_wake_(std::move(on_wake)) {}

void Call::send(const Message& message) {
  const uint64_t sent = confirmed_ + unconfirmed_.size();
  append_frame(unconfirmed_, {.call = id_, .sent = sent, .received = received_}, message);
  wake();
}

void Call::wake() {
  if (!std::exchange(awake_, true)) {
    on_wake_();
  }
}

void Call::receive(const Frame& frame, const Dispatcher& dispatch) {
  wake();
  if (!can_follow(frame.header)) {
    give_up(frame);
    return;
  }
  confirm(frame.header.received);
  if (frame.is<Ping>()) {
    send(Pong{});
  } else if (is_request(frame) && frame.header.sent == received_) {
    serve(frame, dispatch);
  }
}

bool Call::can_follow(const FrameHeader& header) const {
  return header.sent <= received_ && header.received <= confirmed_ + unconfirmed_.size();
}

// The host's counts are ahead of the agent's, as after a rollback. Adopt them, or the host would
// reject the Failure that says so.
void Call::give_up(const Frame& frame) {
  received_ = frame.header.sent + (is_request(frame) ? frame.size() : 0);
  confirmed_ = frame.header.received;
  unconfirmed_.clear();
  written_ = 0;
  finish_with(to_failure(Error(ErrorCode::kConflict,
                               "the call cannot go on: the sandbox went back to an earlier state, "
                               "or the caller was away for too long after a pause")));
}

void Call::confirm(uint64_t count) {
  if (count > confirmed_) {
    const size_t newly = count - std::exchange(confirmed_, count);
    unconfirmed_.erase(0, newly);
    written_ -= std::min(written_, newly);
  }
}

void Call::serve(const Frame& request, const Dispatcher& dispatch) {
  const bool is_first = received_ == 0;
  received_ += request.size();
  try {
    if (is_first) {
      handler_ = dispatch(*this, request);
    } else if (handler_) {
      handler_->on_request(request);
    } else {
      fail_unexpected(request.header.type);
    }
  } catch (const std::exception& error) {
    finish_with(to_failure(error));
  }
}

void Call::advance() {
  try {
    if (handler_ && handler_->advance() == CallHandler::State::kFinished) {
      handler_.reset();
    }
  } catch (const std::exception& error) {
    finish_with(to_failure(error));
  }
  awake_ = false;
}

void Call::finish_with(const Failure& failure) {
  handler_.reset();
  send(failure);
}

void Call::hang_up() {
  if (handler_) {
    handler_->on_hang_up();
  }
}

std::chrono::seconds Call::grace() const {
  return handler_ ? handler_->grace() : CallHandler::kDefaultGrace;
}

}  // namespace hutch::agent
