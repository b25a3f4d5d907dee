#include "http/server.h"

#include <sys/epoll.h>
#include <sys/socket.h>

#include <algorithm>

#include "base/fail.h"
#include "http/socket.h"

namespace hutch::http {

namespace {

// This many connections past the limit get a thread that tells them so. The rest are just closed.
constexpr size_t kMaxRefusals = 32;

// How long a handler that shutdown() has cancelled gets to send its client an error.
constexpr std::chrono::milliseconds kCancelTimeout(500);

void add_to_epoll(const Fd& epoll, int fd, uint32_t events) {
  epoll_event event{.events = events, .data = {.fd = fd}};
  check(epoll_ctl(epoll.get(), EPOLL_CTL_ADD, fd, &event), "watch a socket");
}

}  // namespace

struct Server::Connection {
  Connection(Fd socket, std::stop_token draining)
      : stream(std::move(socket)),
        signals{.cancelled = cancel.get_token(), .draining = std::move(draining)} {}

  const Listener* listener = nullptr;
  Stream stream;
  std::stop_source cancel;
  ConnectionSignals signals;
  std::atomic<bool> finished = false;
  std::jthread thread;
};

Server::Server(std::vector<Listener> listeners, ServerOptions options)
    : listeners_(std::move(listeners)),
      options_(std::move(options)),
      epoll_(check(epoll_create1(EPOLL_CLOEXEC), "create an epoll instance")) {
  add_to_epoll(epoll_, wakeup_.fd(), EPOLLIN);
  for (const Listener& listener : listeners_) {
    add_to_epoll(epoll_, listener.socket.get(), EPOLLIN);
  }
  watcher_ = std::thread([this] { watch(); });
}

Server::~Server() {
  shutdown(std::chrono::milliseconds(0));
}

void Server::shutdown(std::chrono::milliseconds grace) {
  if (!watcher_.joinable()) {
    return;
  }
  std::unique_lock lock(mutex_);
  draining_.request_stop();
  for (const Listener& listener : listeners_) {
    epoll_ctl(epoll_.get(), EPOLL_CTL_DEL, listener.socket.get(), nullptr);
    ::shutdown(listener.socket.get(), SHUT_RDWR);
  }
  wakeup_.signal();
  const auto is_empty = [this] { return connections_.empty(); };
  emptied_.wait_for(lock, grace, is_empty);
  for (Connection& connection : connections_) {
    connection.cancel.request_stop();
  }
  emptied_.wait_for(lock, kCancelTimeout, is_empty);
  for (Connection& connection : connections_) {
    connection.stream.abort();
  }
  lock.unlock();
  watcher_.join();
}

void Server::watch() {
  for (;;) {
    // One event at a time, so that none can name a connection that reap() has since closed.
    epoll_event event{};
    if (epoll_wait(epoll_.get(), &event, 1, -1) != 1) {
      continue;
    }
    const int fd = event.data.fd;
    const std::scoped_lock lock(mutex_);
    if (fd == wakeup_.fd()) {
      reap();
      if (draining_.stop_requested() && connections_.empty()) {
        emptied_.notify_all();
        return;
      }
    }
    for (const Listener& listener : listeners_) {
      if (fd == listener.socket.get() && !draining_.stop_requested()) {
        accept_from(listener);
      }
    }
    for (Connection& connection : connections_) {
      if (fd == connection.stream.fd() && !connection.signals.taken_over) {
        connection.cancel.request_stop();
      }
    }
  }
}

void Server::reap() {
  wakeup_.consume();
  connections_.remove_if([this](const Connection& connection) {
    if (!connection.finished) {
      return false;
    }
    // Closing is not enough while a forked child still holds a copy of the descriptor.
    epoll_ctl(epoll_.get(), EPOLL_CTL_DEL, connection.stream.fd(), nullptr);
    connection.stream.abort();
    return true;
  });
}

void Server::accept_from(const Listener& listener) {
  const int accepted = accept4(listener.socket.get(), nullptr, nullptr, SOCK_CLOEXEC);
  if (accepted < 0) {
    if (errno == EMFILE || errno == ENFILE) {
      // The listener stays readable, so trying again at once would spin.
      std::this_thread::sleep_for(std::chrono::milliseconds(20));
    }
    return;
  }
  Fd socket(accepted);
  // Each listener has its own count, so clients of a TCP port cannot lock the local user out of the
  // Unix socket.
  const size_t count = std::ranges::count(connections_, &listener, &Connection::listener);
  const bool admitted = count < options_.max_connections;
  if (!admitted) {
    listener.on_overload();
  }
  if (count >= options_.max_connections + kMaxRefusals) {
    return;
  }
  tune_tcp(socket.get());
  Connection& connection = connections_.emplace_back(std::move(socket), draining_.get_token());
  connection.listener = &listener;
  try {
    add_to_epoll(epoll_, connection.stream.fd(), EPOLLRDHUP | EPOLLONESHOT);
    connection.thread = std::jthread([this, &connection, &listener, admitted] {
      serve(connection, listener, admitted);
      connection.finished = true;
      wakeup_.signal();
    });
  } catch (const std::exception&) {
    connections_.pop_back();  // Out of threads: the client sees the connection close.
    listener.on_overload();
  }
}

void Server::serve(Connection& connection, const Listener& listener, bool admitted) {
  ServeOptions options = options_.serve;
  Handler handler = listener.handler;
  if (!admitted) {
    options.idle_timeout = options.head_timeout;
    handler = [&](Exchange& exchange) {
      Reply reply = options.refusal(Error(
          ErrorCode::kUnavailable,
          fmt::format("the server is at its limit of {} connections; close some, or try again",
                      options_.max_connections)));
      reply.head.headers.set("Connection", "close");
      exchange.respond(std::move(reply.head), reply.body);
    };
  }
  try {
    if (listener.tls) {
      connection.stream.accept_tls(*listener.tls, options.head_timeout);
    }
    serve_connection(connection.stream, handler, options, connection.signals);
  } catch (const std::exception&) {
    connection.stream.abort();  // A failed handshake leaves no way to say why.
  }
}

}  // namespace hutch::http
