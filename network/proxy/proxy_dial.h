#pragma once

#include <deque>
#include <functional>
#include <optional>
#include <string>

#include "base/event_loop.h"
#include "network/proxy/upstream_proxy.h"

namespace hutch::network {

// Connects to the upstream proxy without blocking, and may then ask it for a tunnel (RFC 9110,
// section 9.3.6).
class ProxyDial {
 public:
  // Is called once, from the loop and never from the constructor. It may destroy the dial.
  using Handler = std::function<void(const Refusal& failure)>;

  // `tunnel_to` is HOST:PORT. Without it, the connection is one to the proxy itself.
  ProxyDial(EventLoop& loop, const UpstreamProxy& proxy, std::optional<std::string> tunnel_to,
            Handler on_end);

  // After a success. The next byte that it gives is the server's first.
  Fd take_socket() { return std::move(socket_); }

 private:
  void connect_to_next();
  void advance(uint32_t events);
  void send_request();
  std::optional<int> take_status(uint32_t events);
  void finish(const Refusal& failure);

  EventLoop& loop_;
  const UpstreamProxy& proxy_;
  const std::optional<std::string> tunnel_to_;
  Handler on_end_;
  std::deque<Endpoint> untried_;
  // Why the dial has failed, if the timer expires.
  std::string failure_ = "its name does not resolve";
  Timer timer_;
  Fd socket_;
  EventLoop::Watch watch_;
  bool has_sent_request_ = false;
};

}  // namespace hutch::network
