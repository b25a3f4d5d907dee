#pragma once

#include <chrono>
#include <exception>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "guest-agent/protocol/messages.h"

namespace hutch::agent {

// The work behind a call that is not answered at once. An exception from a handler is sent as the
// call's Failure.
class CallHandler {
 public:
  enum class State : uint8_t { kOpen, kFinished };

  virtual ~CallHandler() = default;

  // Sends whatever is ready. Runs at the end of each turn of the loop in which Call::wake() was
  // called.
  virtual State advance() = 0;

  // Gets each request after the first.
  virtual void on_request(const Frame& request) { fail_unexpected(request.header.type); }

  // The host has given the call up.
  virtual void on_hang_up() {}

  // How long the call is kept after its stream has broken.
  virtual std::chrono::seconds grace() const { return kDefaultGrace; }
  static constexpr std::chrono::minutes kDefaultGrace{10};
};

class Call;

// Serves a call's first request: sends the reply and returns nothing, or returns a handler.
using Dispatcher = std::function<std::unique_ptr<CallHandler>(Call& call, const Frame& request)>;

Failure to_failure(const std::exception& error);

// The agent's side of one call, whichever stream carries it. It keeps the frames that the host has
// not confirmed, to send them again on a new stream: see protocol/frame.h.
class Call {
 public:
  // `on_wake` asks for advance() at the end of the loop's turn.
  Call(uint64_t id, std::function<void()> on_wake);

  // For handlers.
  uint64_t id() const { return id_; }
  void send(const Message& message);
  bool has_room() const { return unconfirmed_.size() < kWindowSize; }
  void wake();

  // For the server.
  void receive(const Frame& frame, const Dispatcher& dispatch);
  void advance();
  void hang_up();
  std::chrono::seconds grace() const;
  std::string_view unwritten() const { return std::string_view(unconfirmed_).substr(written_); }
  void mark_written(size_t count) { written_ += count; }
  void write_again() { written_ = 0; }

 private:
  bool can_follow(const FrameHeader& header) const;
  void give_up(const Frame& frame);
  void confirm(uint64_t count);
  void serve(const Frame& request, const Dispatcher& dispatch);
  void finish_with(const Failure& failure);

  uint64_t id_;
  std::function<void()> on_wake_;
  bool awake_ = false;
  uint64_t received_ = 0;

  // The host has confirmed the first `confirmed_` bytes, and `unconfirmed_` holds the rest. Of
  // those, `written_` have been written to the current stream.
  uint64_t confirmed_ = 0;
  std::string unconfirmed_;
  size_t written_ = 0;

  std::unique_ptr<CallHandler> handler_;
};

}  // namespace hutch::agent
