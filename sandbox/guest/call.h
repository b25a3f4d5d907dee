#pragma once

#include <chrono>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>

#include "sandbox/guest/channel.h"
#include "sandbox/guest/connections.h"

namespace hutch {

// The host's side of one call to the agent. When its stream breaks, as at a pause, the call opens
// another stream and resumes, unseen by its user. It has one request in flight at a time, and is
// for one thread at a time.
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

  // Whether to wake a paused sandbox when the stream has broken. The call's first stream always
  // wakes it.
  void set_if_paused(GuestLink::IfPaused if_paused) { if_paused_ = if_paused; }

  void send(const agent::Message& request);

  // The next reply, which is valid until the next receive(). Throws if the reply is a Failure.
  agent::Frame receive();

  // Call this after the last reply. It frees the stream for another call.
  void finish();
  bool is_finished() const { return is_finished_; }
  bool is_cancelled() const { return stop_.stop_requested(); }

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

  // Streams that timed out since the agent's last frame.
  int silences_ = 0;
  // Streams opened since the agent's last frame.
  int unanswered_streams_ = 0;
  // Streams opened since the agent's last frame other than a Pong.
  int streams_without_reply_ = 0;
};

uint32_t agent_version(const std::shared_ptr<AgentConnections>& connections, std::stop_token stop);

// An older agent would ignore what it does not know of a request, or refuse it with no reason.
void require_agent(uint32_t version, const std::shared_ptr<AgentConnections>& connections,
                   std::string_view feature, std::stop_token stop);

}  // namespace hutch
