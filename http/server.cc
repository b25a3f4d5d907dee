#include "http/server.h"

#include <sys/epoll.h>
#include <sys/socket.h>

#include <algorithm>

#include "base/fail.h"
#include "http/server_connection.h"
#include "http/socket.h"

namespace hutch::http {
namespace {

// How long a handler that shutdown() has cancelled gets to send its client an error.
constexpr std::chrono::milliseconds kCancelTimeout(500);
constexpr std::chrono::milliseconds kAcceptRetryDelay(20);
constexpr int kAcceptsPerTurn = 16;

}  // namespace

Server::Server(std::vector<Listener> listeners, ServerOptions options)
    : listeners_(std::move(listeners)), options_(std::move(options)) {
  listen();
  thread_ = std::thread([this] { run(); });
}

Server::~Server() {
  shutdown(std::chrono::milliseconds(0));
}

void Server::drain() {
  if (!draining_.request_stop()) {
    return;
  }
  loop_.call([this] {
    listen_again_.cancel();
    listening_.clear();
    for (const Listener& listener : listeners_) {
      ::shutdown(listener.socket.get(), SHUT_RDWR);
    }
    for_each_connection(&Connection::close_if_idle);
  });
}

void Server::shutdown(std::chrono::milliseconds grace) {
  if (!thread_.joinable()) {
    return;
  }
  drain();
  const auto is_empty = [this] { return connections_.empty(); };
  std::unique_lock lock(mutex_);
  emptied_.wait_for(lock, grace, is_empty);
  loop_.post([this] { for_each_connection(&Connection::cancel); });
  emptied_.wait_for(lock, kCancelTimeout, is_empty);
  loop_.post([this] { for_each_connection(&Connection::abort); });
  emptied_.wait(lock, is_empty);
  lock.unlock();
  loop_.post([this] { is_over_ = true; });
  thread_.join();
}

size_t Server::connection_count() const {
  const std::scoped_lock lock(mutex_);
  return connections_.size();
}

void Server::run() {
  using std::chrono::milliseconds;
  while (!is_over_) {
    const milliseconds wait =
        deadlines_.empty()
            ? milliseconds(-1)
            : std::max(std::chrono::ceil<milliseconds>(deadlines_.begin()->first - Clock::now()),
                       milliseconds(0));
    loop_.run_once(wait);
    for (const Deadline now = Clock::now();
         !deadlines_.empty() && deadlines_.begin()->first < now;) {
      deadlines_.begin()->second->on_deadline();
    }
    make_room();
  }
}

void Server::listen() {
  for (const Listener& listener : listeners_) {
    listening_.push_back(loop_.watch(listener.socket.get(), EPOLLIN,
                                     [this, &listener](uint32_t) { accept_from(listener); }));
  }
}

void Server::accept_from(const Listener& listener) try {
  for (int turn = 0; turn < kAcceptsPerTurn; ++turn) {
    const int accepted = accept4(listener.socket.get(), nullptr, nullptr, SOCK_CLOEXEC);
    if (accepted < 0 && (errno == EAGAIN || errno == ECONNABORTED)) {
      return;
    }
    Fd socket(check(accepted, "accept a connection"));
    tune_tcp(socket.get());
    auto connection = std::make_unique<Connection>(*this, listener, std::move(socket));
    const std::scoped_lock lock(mutex_);
    connections_.emplace(connection.get(), std::move(connection));
  }
} catch (const Error&) {
  // The listener stays readable, so trying again at once would spin.
  listening_.clear();
  listen_again_.start(kAcceptRetryDelay);
  options_.on_overload();
}

void Server::make_room() {
  while (waiting_count_ > options_.max_waiting) {
    const auto most = std::ranges::max_element(
        waiting_, {}, [](const auto& client) { return client.second.size(); });
    remove(*most->second.front());
  }
}

void Server::remove(Connection& connection) {
  std::unique_lock lock(mutex_);
  const auto removed = connections_.extract(&connection);
  emptied_.notify_all();
  lock.unlock();
}

// The action may remove its connection.
void Server::for_each_connection(void (Connection::*action)()) {
  for (auto next = connections_.begin(); next != connections_.end();) {
    (*(next++)->second.*action)();
  }
}

}  // namespace hutch::http
