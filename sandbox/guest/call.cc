#include "sandbox/guest/call.h"

#include <algorithm>
#include <cstddef>
#include <thread>

#include "base/cancel.h"
#include "base/fail.h"

namespace hutch {
namespace {

using namespace std::chrono_literals;

constexpr size_t kReadAhead = 16 * kKiB;
constexpr size_t kConfirmEvery = agent::kWindowSize / 2;
constexpr int kMaxUnansweredStreams = 40;
constexpr int kMaxSilences = 2;

}  // namespace

AgentCall::AgentCall(std::shared_ptr<AgentConnections> connections, std::stop_token stop)
    : connections_(std::move(connections)),
      stop_(std::move(stop)),
      in_flight_(connections_->link().begin_call(stop_)),
      limit_(connections_->timeouts().reply) {}

AgentCall::~AgentCall() {
  if (channel_) {
    channel_->hang_up(Clock::now() + connections_->timeouts().hang_up);
  }
}

void AgentCall::require_open() const {
  if (is_finished_) {
    fail(ErrorCode::kConflict, "the call to the sandbox is over");
  }
  throw_if_cancelled(stop_);
}

void AgentCall::send(const agent::Message& request) {
  require_open();
  request_.clear();
  agent::append_frame(request_, {.call = id_, .sent = sent_, .received = received_}, request);
  if (sent_ == 0) {
    Fd stream = connections_->take();
    if (!stream) {
      stream = connections_->link().connect(GuestLink::IfPaused::kWake, stop_);
    }
    channel_.emplace(std::move(stream), kReadAhead, stop_);
    incarnation_ = connections_->link().incarnation();
  }
  sent_ += request_.size();
  confirmed_ = received_;
  time_left_ = limit_;
  transmit(request_);
}

// If the stream fails here, receive() replaces it.
void AgentCall::transmit(std::string_view frame) {
  try {
    if (channel_ && !channel_->send(frame, Clock::now() + connections_->timeouts().pong)) {
      lose_stream_to_silence();
    }
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kDisconnected) {
      throw;
    }
    channel_.reset();
  }
}

void AgentCall::transmit_signal(const agent::Message& signal) {
  std::string frame;
  agent::append_frame(frame, {.call = id_, .sent = sent_, .received = received_}, signal);
  confirmed_ = received_;
  transmit(frame);
}

agent::Frame AgentCall::receive() {
  require_open();
  if (received_ - confirmed_ >= kConfirmEvery) {
    transmit_signal(agent::Ack{});
  }
  while (time_left_ > 0s) {
    if (!channel_) {
      reconnect();
      continue;
    }
    const Clock::time_point start = Clock::now();
    const std::optional<agent::Frame> frame = listen(start + time_left_);
    if (frame || !connections_->link().is_stalled()) {
      time_left_ -= Clock::now() - start;
    }
    if (frame && accept(*frame)) {
      return *frame;
    }
  }
  fail_silent();
}

// Returns nothing if the agent was silent or the stream broke.
std::optional<agent::Frame> AgentCall::listen(Deadline give_up) {
  const AgentTimeouts& timeouts = connections_->timeouts();
  const Deadline quiet_until = Clock::now() + (is_pinging_ ? timeouts.pong : timeouts.ping_after);
  const uint64_t frames_before = connections_->frames();
  try {
    if (auto frame = channel_.value().receive(std::min(quiet_until, give_up))) {
      return frame;
    }
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kDisconnected) {
      throw;
    }
    channel_.reset();
    return std::nullopt;
  }
  // An agent that answers other calls is alive. A ping from each of thousands would only slow it.
  if (connections_->link().is_stalled() || connections_->frames() != frames_before) {
    return std::nullopt;
  }
  if (std::exchange(is_pinging_, true)) {
    lose_stream_to_silence();
  } else {
    transmit_signal(agent::Ping{});
  }
  return std::nullopt;
}

// A guest that is frozen for a long save is silent too. So one silent stream is not fatal:
// GuestLink::connect() gives the next stream only after the save.
void AgentCall::lose_stream_to_silence() {
  channel_.reset();
  if (connections_->link().is_stalled()) {
    unanswered_streams_ = 0;
  } else if (++silences_ >= kMaxSilences) {
    fail_silent();
  }
}

// Returns whether the frame is a reply.
bool AgentCall::accept(const agent::Frame& frame) {
  const bool is_pong = frame.is<agent::Pong>();
  if (frame.header.call != id_ && is_pong && received_ == 0) {
    // This Pong answers the previous call on the stream, which ended while the Pong was on its way.
    return false;
  }
  if (frame.header.call != id_ || frame.header.sent != received_) {
    fail_garbage("a frame is out of order");
  }
  received_ += frame.size();
  connections_->note_frame();
  if (frame.header.received == sent_) {
    request_.clear();
  }
  silences_ = 0;
  unanswered_streams_ = 0;
  is_pinging_ = false;
  if (is_pong) {
    return false;
  }
  streams_without_reply_ = 0;
  if (frame.is<agent::Failure>()) {
    const std::string payload(to_string_view(frame.payload));
    finish();
    throw_failure({frame.header, to_bytes(payload)});
  }
  return true;
}

void AgentCall::reconnect() {
  if (++unanswered_streams_ > kMaxUnansweredStreams) {
    fail(ErrorCode::kGuestUnresponsive,
         "the sandbox's agent closes every stream unanswered; it may have too many open");
  }
  // Back off, so that an agent which keeps breaking streams cannot keep a host CPU busy.
  const Duration delay = std::min<Duration>(streams_without_reply_ * 2ms, 200ms);
  streams_without_reply_ = std::min(streams_without_reply_ + 1, 1000);
  std::this_thread::sleep_for(delay);
  time_left_ -= delay;
  require_open();

  channel_.emplace(connections_->link().connect(if_paused_, stop_), kReadAhead, stop_);
  // An agent that has never heard of this call would run its request a second time.
  if (connections_->link().incarnation() != incarnation_) {
    fail(ErrorCode::kSandboxCrashed,
         "the sandbox has rebooted, crashed or been rolled back, which ended this call");
  }
  if (!request_.empty()) {
    // The agent resumes its replies from the `received` count in a stream's first frame, so update
    // that count in the saved request.
    request_.replace(offsetof(agent::FrameHeader, received), sizeof received_,
                     to_string_view(bytes_of(received_)));
    transmit(request_);
  }
  transmit_signal(agent::Ping{});
  is_pinging_ = true;
}

void AgentCall::finish() {
  is_finished_ = true;
  if (channel_ && channel_->is_between_frames()) {
    connections_->add(std::move(*channel_).release());
  } else if (channel_) {
    channel_->hang_up();
  }
  channel_.reset();
  in_flight_.reset();
}

uint32_t agent_version(const std::shared_ptr<AgentConnections>& connections, std::stop_token stop) {
  if (const uint32_t known = connections->version(); known != 0) {
    return known;
  }
  return AgentCall(connections, std::move(stop)).ask<agent::AgentInfo>(agent::Hello{}).version;
}

void require_agent(uint32_t version, const std::shared_ptr<AgentConnections>& connections,
                   std::string_view feature, std::stop_token stop) {
  if (agent_version(connections, std::move(stop)) < version) {
    fail(ErrorCode::kUnsupported,
         "an older Hutch booted this guest, which has no {}. Pause the sandbox, and wake it cold",
         feature);
  }
}

}  // namespace hutch
