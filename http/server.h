#pragma once

#include <chrono>
#include <condition_variable>
#include <list>
#include <map>
#include <mutex>
#include <optional>
#include <stop_token>
#include <string>
#include <thread>
#include <vector>

#include "base/event_loop.h"
#include "base/io.h"
#include "base/thread_pool.h"
#include "http/gate.h"
#include "http/tls.h"
#include "hutch/fd.h"

namespace hutch::http {

// A listening socket, and how to serve the connections that it accepts.
struct Listener {
  Fd socket;  // From listen_privately() or listen_tcp().
  Gate gate;
  std::optional<TlsContext> tls = std::nullopt;
};

struct ServerOptions {
  using Duration = std::chrono::milliseconds;

  Duration idle_timeout = std::chrono::seconds(120);  // Before a request's first byte.
  Duration head_timeout = std::chrono::seconds(10);   // For the rest of its head.
  Duration body_timeout = std::chrono::seconds(60);   // For a stall in either body.
  Duration heartbeat = std::chrono::seconds(15);      // See Exchange::keep_alive().
  // A limit on the connections that have no handler running. Past it, the client that has most of
  // them loses the one that has waited longest. The clients that are not known count as one.
  size_t max_waiting = 256;
  Refuser refuser = plain_refusal;
  // Called on the loop when a connection cannot be accepted, for lack of descriptors or memory.
  std::function<void()> on_overload = [] {};
};

// An HTTP/1.1 server. One event loop accepts connections, reads heads, and sends the replies of the
// gates, so a connection has a thread only while a handler runs. It serves from construction to
// shutdown().
class Server {
 public:
  explicit Server(std::vector<Listener> listeners, ServerOptions options = {});
  Server(const Server&) = delete;
  Server& operator=(const Server&) = delete;
  ~Server();

  // Refuses new connections, and closes idle ones.
  void drain();
  // Drains, gives the requests under way `grace` to finish, cancels those that are left, and waits
  // for their handlers. Not to be called from a handler.
  void shutdown(std::chrono::milliseconds grace);

  size_t connection_count() const;

 private:
  class Connection;
  // Those of one client, the longest waiting first.
  using Waiting = std::list<Connection*>;

  void run();
  void listen();
  void accept_from(const Listener& listener);
  void make_room();
  void remove(Connection& connection);
  void for_each_connection(void (Connection::*action)());

  const std::vector<Listener> listeners_;
  const ServerOptions options_;
  std::stop_source draining_;
  EventLoop loop_;

  // Only the loop uses these. Each Connection keeps its own entries in the first three.
  std::multimap<Deadline, Connection*> deadlines_;
  std::map<std::string, Waiting> waiting_;
  size_t waiting_count_ = 0;
  std::vector<EventLoop::Watch> listening_;
  Timer listen_again_{loop_, [this] { listen(); }};
  bool is_over_ = false;

  // Guards changes of `connections_`, which only the loop makes.
  mutable std::mutex mutex_;
  std::condition_variable emptied_;
  std::map<const Connection*, std::unique_ptr<Connection>> connections_;

  ThreadPool handlers_;
  std::thread thread_;
};

}  // namespace hutch::http
