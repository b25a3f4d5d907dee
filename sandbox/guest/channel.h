#pragma once

#include <optional>
#include <stop_token>
#include <string_view>

#include "base/io.h"
#include "guest-agent/protocol/messages.h"
#include "hutch/error.h"
#include "hutch/fd.h"

// The host's end of the agent's protocol. The guest is hostile, so all that it sends is checked
// here or by the caller, and anything invalid throws kGuestUnresponsive.

namespace hutch {

[[noreturn]] void fail_garbage(std::string_view what);
[[noreturn]] void fail_silent();

// Throws the error in a Failure frame. A code that a guest may not give becomes kInternal, and the
// message is made safe to print.
[[noreturn]] void throw_failure(const agent::Frame& failure);

template <typename Body>
Body reply_as(const agent::Frame& frame) {
  try {
    return frame.as<Body>();
  } catch (const Error& error) {
    fail_garbage(error.what());
  }
}

uint64_t new_call_id();

// Sends and receives frames on one stream. A broken stream throws kDisconnected, and a requested
// stop throws kCancelled.
class AgentChannel {
 public:
  AgentChannel(Fd stream, size_t read_ahead, std::stop_token stop);

  // Returns false at the deadline, after which nothing more can be sent.
  [[nodiscard]] bool send(std::string_view frame, Deadline deadline);

  // The frame is valid until the next receive(). Returns nothing at the deadline.
  std::optional<agent::Frame> receive(Deadline deadline);

  bool is_between_frames() const { return reader_.empty() && !is_mid_frame_; }
  Fd release() && { return std::move(stream_); }

  // Tells the agent that the stream's call will not be resumed. With a deadline, waits until the
  // agent has closed the stream.
  void hang_up(std::optional<Deadline> deadline = {}) noexcept;

 private:
  Fd stream_;
  agent::FrameReader reader_;
  std::stop_token stop_;
  bool is_mid_frame_ = false;
};

}  // namespace hutch
