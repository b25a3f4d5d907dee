#pragma once

#include <chrono>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>

#include "sandbox/guest/channel.h"
#include "sandbox/guest/connections.h"

namespace hutch {

// The host's side of one call. When its stream breaks it gets another and goes on, unseen by its
// user. It has one request under way at a time, and is for one thread at a time.
class AgentCall {
 public:
  using Duration = std::chrono::milliseconds;
  static constexpr Duration kNoLimit = std::chrono::years(100);

  AgentCall(std::shared_ptr<AgentConnections> connections, std::stop_token stop);
  AgentCall(const AgentCall&) = delete;
  AgentCall& operator=(const AgentCall&) = delete;

  // Hangs up, unless the call has finished.
  ~AgentCall();

  // How long the replies to one request may take in all, not counting pauses.
  void set_limit(Duration limit) { limit_ = limit; }

  // For after a break. The first stream always wakes the sandbox.
  void set_if_paused(GuestLink::IfPaused if_paused) { if_paused_ = if_paused; }

  void send(const agent::Message& request);

  // The next reply, valid until the next call. Throws if it is a Failure.
  agent::Frame receive();

  // After the last reply: the stream is free for another call.
  void finish();
  bool is_finished() const { return is_finished_; }

  // A whole call of one request and one reply.
  template <typename Reply>
  Reply ask(const agent::Message& request) {
    send(request);
    auto reply = reply_as<Reply>(receive());
    finish();
    return reply;
  }

 private:
  void require_open() const;
  void reconnect();
  void transmit(std::string_view frame);
  void transmit_signal(const agent::Message& signal);
  std::optional<agent::Frame> listen(Deadline give_up);
  bool accept(const agent::Frame& frame);
  void lose_stream_to_silence();

  std::shared_ptr<AgentConnections> connections_;
  std::stop_token stop_;
  GuestLink::Call in_flight_;
  GuestLink::IfPaused if_paused_ = GuestLink::IfPaused::kWake;
  std::optional<AgentChannel> channel_;
  bool is_finished_ = false;

  uint64_t id_ = new_call_id();
  uint64_t incarnation_ = 0;
  uint64_t sent_ = 0;
  uint64_t received_ = 0;
  uint64_t confirmed_ = 0;

  // The last request's frame, until the agent is known to have it.
  std::string request_;

  Duration limit_;
  Clock::duration time_left_{};
  bool is_pinging_ = false;

  // Since the agent last said anything, and since it last said more than Pong.
  int silences_ = 0;
  int mute_streams_ = 0;
  int fruitless_streams_ = 0;
};

}  // namespace hutch
