#pragma once

#include <functional>
#include <memory>
#include <string_view>
#include <unordered_map>

#include "base/event_loop.h"
#include "service/emulator/frame.h"

namespace hutch::emulator {

// Carries many socket connections over one byte stream, with half-close. Each has its own window,
// so one that is not being read holds up no other. QEMU has nothing that does this: its vsock needs
// a module in the real machine's kernel, and its port forwarding is open to every user of the
// machine.
//
// One end opens the connections, and the other dials their destinations. All runs on the loop.
// A frame that makes no sense closes its connection. A frame whose length is impossible ends the
// tunnel, since the next frame cannot be found.
class Tunnel {
 public:
  // If it throws, the connection is closed.
  using Dial = std::function<Fd(std::string_view destination)>;

  // `on_end` is called once, when the link has ended. It must not destroy the tunnel.
  Tunnel(EventLoop& loop, Fd link, Dial dial, std::function<void()> on_end);
  ~Tunnel();

  // Joins `socket` to what the other end dials for `destination`. If the destination speaks HTTP, a
  // request that is waiting when the link ends gets the response `response_if_lost`.
  void carry(Fd socket, std::string_view destination, std::string response_if_lost = {});

  // Ends the link and every connection.
  void close();

 private:
  enum class Kind : uint32_t;
  struct Stream;

  void on_link_ready(uint32_t events);
  // Returns false once the link has ended, or has lost its framing.
  bool receive();
  void handle(const Frame& frame);
  void accept(uint32_t id, std::string_view destination);
  void add_stream(uint32_t id, Fd socket);
  void advance(Stream& stream);
  void write_to_socket(Stream& stream);
  void read_from_socket(Stream& stream);
  void send(Kind kind, uint32_t id, std::string_view payload = {});
  void flush();

  EventLoop& loop_;
  Fd link_;
  Dial dial_;
  std::function<void()> on_end_;
  FrameReader incoming_;
  Outbox outgoing_;
  EventLoop::Watch watch_;
  std::unordered_map<uint32_t, std::unique_ptr<Stream>> streams_;
  uint32_t next_id_ = 0;
};

}  // namespace hutch::emulator
