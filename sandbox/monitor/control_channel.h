#pragma once

#include <chrono>
#include <functional>
#include <string>
#include <string_view>

#include "base/codec.h"
#include "vmm/process/protocol.h"

namespace hutch {

// The supervisor's end of a socket that speaks the control protocol. The peer may have been taken
// over by its guest, so each reply has a size limit and a deadline. For one thread at a time.
class ControlChannel {
 public:
  using Sink = std::function<void(Bytes)>;

  // How long the peer may be silent. A freeze may have to wait for a busy host's disk.
  static constexpr std::chrono::seconds kTimeout = std::chrono::minutes(5);

  ControlChannel(const ControlChannel&) = delete;
  ControlChannel& operator=(const ControlChannel&) = delete;
  virtual ~ControlChannel() = default;

  void save_state(const Sink& sink);
  void save_memory(uint64_t memory_size, const Sink& sink);

 protected:
  explicit ControlChannel(Fd socket) : socket_(std::move(socket)) {}

  // Called when the socket has broken. If the peer has ended, throws the reason.
  virtual void throw_if_ended() const = 0;
  // Called when the peer has broken the protocol, as in "did not answer". Must throw.
  [[noreturn]] virtual void give_up(std::string_view fault) = 0;

  template <typename... Arguments>
  void send(vmm::Request request, const Arguments&... arguments) {
    Encoder encoder;
    encoder(request, arguments...);
    send_encoded(encoder);
  }

  template <typename... Arguments>
  std::string call(vmm::Request request, const Arguments&... arguments) {
    send(request, arguments...);
    return receive_reply();
  }

  std::string receive_reply(std::chrono::seconds timeout = kTimeout);
  void receive_stream(vmm::Request request, uint64_t max_size, const Sink& sink,
                      std::chrono::seconds timeout = kTimeout);

  const Fd socket_;

 private:
  void send_encoded(const Encoder& request);
  void await(int fd, std::chrono::seconds timeout);
};

}  // namespace hutch
