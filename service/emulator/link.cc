#include "service/emulator/link.h"

#include <csignal>

#include "base/fail.h"
#include "base/io.h"
#include "base/signals_blocked.h"
#include "base/unix_socket.h"
#include "http/socket.h"

namespace hutch::emulator {
namespace {

Fd refuse(std::string_view destination) {
  fail(ErrorCode::kPermissionDenied, "the emulated host cannot connect out to {}", destination);
}

}  // namespace

Link::Link(Fd socket)
    : tunnel_(loop_, std::move(socket), refuse, [this] { ended_.signal(); }),
      thread_(start_without_signals([this](const std::stop_token&) { run(); })) {}

Link::~Link() {
  loop_.stop();
}

void Link::run() {
  while (true) {
    try {
      loop_.run();
      return;
    } catch (const Error&) {
      // A system call such as epoll_ctl() has failed. The tunnel's users see it end.
      tunnel_.close();
    }
  }
}

Fd Link::connect(std::string_view destination) {
  std::pair<Fd, Fd> ends = make_socket_pair();
  loop_.call([&] { tunnel_.carry(std::move(ends.first), destination); });
  return std::move(ends.second);
}

void Link::forward(Fd listener, std::string destination, std::string response_if_lost) {
  listen(std::move(listener), [this, destination = std::move(destination),
                               response_if_lost = std::move(response_if_lost)](Fd socket) {
    http::tune_tcp(socket.get());
    tunnel_.carry(std::move(socket), destination, response_if_lost);
  });
}

void Link::share(Fd listener) {
  listen(std::move(listener), [this](Fd client) { serve_client(std::move(client)); });
}

void Link::listen(Fd listener, std::function<void(Fd)> on_connection) {
  const int fd = listener.get();
  set_nonblocking(fd);
  const auto accept_all = [fd, on_connection = std::move(on_connection)](uint32_t) {
    while (Fd socket{::accept4(fd, nullptr, nullptr, SOCK_CLOEXEC)}) {
      on_connection(std::move(socket));
    }
  };
  // Edge-triggered, so that running out of descriptors does not make the loop spin.
  loop_.call([&] {
    listeners_.push_back({std::move(listener), loop_.watch(fd, EPOLLIN | EPOLLET, accept_all)});
  });
}

void Link::serve_client(Fd client) {
  const auto dial = [this](std::string_view destination) {
    auto [near, far] = make_socket_pair();
    tunnel_.carry(std::move(far), destination);
    return std::move(near);
  };
  const auto place = client_tunnels_.emplace(client_tunnels_.end());
  const auto forget = [this, place] {
    loop_.post([this, place] { client_tunnels_.erase(place); });
  };
  *place = std::make_unique<Tunnel>(loop_, std::move(client), dial, forget);
}

std::jthread start_without_signals(const std::function<void(const std::stop_token&)>& body) {
  const AllSignalsBlocked blocked;
  return std::jthread(body);
}

}  // namespace hutch::emulator
