#pragma once

#include <condition_variable>
#include <list>
#include <mutex>
#include <thread>
#include <vector>

#include "base/event_fd.h"
#include "http/exchange.h"
#include "http/tls.h"
#include "hutch/fd.h"

namespace hutch::http {

// A listening socket, and how to serve the connections that it accepts.
struct Listener {
  Fd socket;  // From listen_privately() or listen_tcp().
  Handler handler;
  std::optional<TlsContext> tls = std::nullopt;
  // Called for each connection that there was no room for. It must not block.
  std::function<void()> on_overload = [] {};
};

struct ServerOptions {
  ServeOptions serve = {};
  size_t max_connections = 2048;  // Any more are refused with kUnavailable.
};

// An HTTP/1.1 server with a thread for each connection, and one more that accepts connections and
// watches for clients that hang up. It serves from construction to shutdown().
class Server {
 public:
  explicit Server(std::vector<Listener> listeners, ServerOptions options = {});
  Server(const Server&) = delete;
  Server& operator=(const Server&) = delete;
  ~Server();

  // Refuses new connections and closes idle ones, gives the requests under way `grace` to finish,
  // cancels those that are left, and waits for their handlers. Not to be called from a handler.
  void shutdown(std::chrono::milliseconds grace);

 private:
  struct Connection;

  void watch();
  void accept_from(const Listener& listener);
  void serve(Connection& connection, const Listener& listener, bool admitted);
  void reap();

  std::vector<Listener> listeners_;
  ServerOptions options_;
  Fd epoll_;
  EventFd wakeup_;
  std::stop_source draining_;

  // Guards `connections_`. Connections' threads never take it. Listener::on_overload and the
  // callbacks on an Exchange's stop_token() run under it, so they must not block.
  std::mutex mutex_;
  std::condition_variable emptied_;
  std::list<Connection> connections_;  // Only the watcher adds to it and removes from it.

  std::thread watcher_;
};

}  // namespace hutch::http
