#pragma once

#include <functional>
#include <list>
#include <thread>
#include <vector>

#include "base/io.h"
#include "base/unix_socket.h"
#include "guest-agent/protocol/messages.h"
#include "sandbox/guest/connections.h"

namespace hutch {

// An agent that answers the first request of each stream with whatever it is told to.
class HostileAgent : public GuestLink {
 public:
  // Gets the call's id.
  using Script = std::function<std::string(uint64_t call)>;
  enum class Then : uint8_t { kClose, kStaySilent };

  HostileAgent(Script script, Then then) : script_(std::move(script)), then_(then) {}

  // Well-formed frames.
  static Script saying(std::vector<agent::Message> messages) {
    return [messages = std::move(messages)](uint64_t call) {
      std::string bytes;
      for (const agent::Message& message : messages) {
        agent::append_frame(bytes, {.call = call, .sent = bytes.size()}, message);
      }
      return bytes;
    };
  }

  Call begin_call(const std::stop_token& /*stop*/) override { return {}; }

  // The host makes the guest wait until it has been asked this many times.
  void hold_up(int times) { held_up_for_ = times; }
  int hold_ups_left() const { return held_up_for_; }
  bool is_stalled() const override { return held_up_for_ > 0 && held_up_for_-- > 0; }

  Fd connect(IfPaused /*if_paused*/, const std::stop_token& /*stop*/) override {
    std::pair<Fd, Fd> ends = make_socket_pair();
    threads_.emplace_back([this, socket = std::move(ends.second)] { answer(socket.get()); });
    return std::move(ends.first);
  }

 private:
  void answer(int socket) const {
    agent::FrameHeader header;
    if (::recv(socket, &header, sizeof header, MSG_WAITALL) == sizeof header) {
      const std::string bytes = script_(header.call);
      ::send(socket, bytes.data(), bytes.size(), MSG_NOSIGNAL);
    }
    if (then_ == Then::kClose) {
      ::shutdown(socket, SHUT_WR);
    }
    while (::recv(socket, &header, sizeof header, 0) > 0) {
    }
  }

  Script script_;
  Then then_;
  mutable int held_up_for_ = 0;
  std::list<std::jthread> threads_;
};

}  // namespace hutch
