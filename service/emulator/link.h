#pragma once

#include <csignal>
#include <list>
#include <string>
#include <string_view>
#include <thread>

#include "base/event_loop.h"
#include "service/emulator/tunnel.h"

namespace hutch::emulator {

// A destination on the emulated host is a Unix socket's absolute path, a TCP "ADDRESS:PORT",
// kHeartbeatDestination (heartbeat.h), or this one, which runs commands (command.h).
inline constexpr std::string_view kCommandDestination = "command";

// The real machine's end of the tunnel to an emulated host, on a thread of its own.
// Safe from many threads, with no lock: each method runs its work on that thread's loop.
class Link {
 public:
  // `socket` leads to the relay, or to another process's share().
  explicit Link(Fd socket);
  ~Link();

  // A destination that refuses shows as a socket that closes.
  Fd connect(std::string_view destination);

  // Joins each connection that `listener` accepts to the destination. See Tunnel::carry().
  void forward(Fd listener, std::string destination, std::string response_if_lost = {});

  // Lets other processes make Links of their own by connecting to `listener`.
  void share(Fd listener);

  // Becomes readable when the tunnel has ended.
  int ended_fd() const { return ended_.fd(); }

 private:
  struct Listener {
    Fd socket;
    EventLoop::Watch watch;
  };

  void listen(Fd listener, std::function<void(Fd)> on_connection);
  void serve_client(Fd client);
  void run();

  EventLoop loop_;
  EventFd ended_;
  Tunnel tunnel_;
  std::list<Listener> listeners_;
  std::list<std::unique_ptr<Tunnel>> client_tunnels_;
  std::jthread thread_;
};

// Starts a thread that has every signal blocked, SIGPIPE included.
std::jthread start_without_signals(const std::function<void(const std::stop_token&)>& body);

}  // namespace hutch::emulator
