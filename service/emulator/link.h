#pragma once

#include <list>
#include <string>
#include <string_view>
#include <thread>

#include "base/event_loop.h"
#include "service/emulator/tunnel.h"

namespace hutch::host {

// A destination on the emulated host is a Unix socket's absolute path, a TCP "ADDRESS:PORT", or
// this, where commands are run (command.h), or that of heartbeat.h.
inline constexpr std::string_view kCommandDestination = "command";

// The real machine's end of the tunnel to an emulated host, on a thread of its own.
// Safe from many threads.
class Link {
 public:
  // `socket` leads to the relay, or to another process's share().
  explicit Link(Fd socket);
  ~Link();

  // A destination that refuses shows as a socket that closes.
  Fd connect(std::string_view destination);

  // Joins each connection that `listener` accepts to the destination. See Tunnel::carry().
  void forward(Fd listener, std::string destination, std::string last_answer = {});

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
  void lend_to(Fd borrower);
  void run();

  EventLoop loop_;
  EventFd ended_;
  Tunnel tunnel_;
  std::list<Listener> listeners_;
  std::list<std::unique_ptr<Tunnel>> borrowers_;
  std::jthread thread_;
};

// The thread takes no signal, SIGPIPE included, whatever its maker does later.
std::jthread start_without_signals(const std::function<void(const std::stop_token&)>& body);

}  // namespace hutch::host
