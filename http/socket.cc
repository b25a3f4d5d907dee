#include "http/socket.h"

#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include <system_error>

#include "base/fail.h"
#include "base/unix_socket.h"

namespace hutch::http {

namespace {

template <typename Value>
void set_option(int socket, int level, int name, Value value) {
  setsockopt(socket, level, name, &value, sizeof value);
}

auto resolve(const std::string& host, uint16_t port) {
  addrinfo hints{};
  hints.ai_socktype = SOCK_STREAM;
  addrinfo* found = nullptr;
  if (const int error = getaddrinfo(host.c_str(), std::to_string(port).c_str(), &hints, &found)) {
    fail(ErrorCode::kUnavailable, "cannot resolve {}: {}", host, gai_strerror(error));
  }
  return std::unique_ptr<addrinfo, void (*)(addrinfo*)>(found, freeaddrinfo);
}

}  // namespace

bool is_listening(const Path& path) {
  try {
    connect_unix(path);
    return true;
  } catch (const Error&) {
    return false;
  }
}

Fd listen_privately(const Path& path) {
  if (is_listening(path)) {
    fail(ErrorCode::kAlreadyExists, "another process is listening on {}", path.native());
  }
  Fd socket = listen_unix(path, SOCK_STREAM | SOCK_NONBLOCK);
  check(chmod(path.c_str(), 0600), "make {} private", path.native());
  return socket;
}

Fd listen_tcp(const std::string& host, uint16_t port) {
  const auto address = resolve(host, port);
  Fd socket(check(::socket(address->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0),
                  "make a socket"));
  set_option(socket.get(), SOL_SOCKET, SO_REUSEADDR, 1);
  check(bind(socket.get(), address->ai_addr, address->ai_addrlen), "listen on {} port {}", host,
        port);
  check(listen(socket.get(), SOMAXCONN), "listen on {} port {}", host, port);
  return socket;
}

uint16_t local_port(int socket) {
  // The port lies at the same offset in an IPv4 address.
  sockaddr_in6 address{};
  socklen_t size = sizeof address;
  check(getsockname(socket, reinterpret_cast<sockaddr*>(&address), &size),
        "read a socket's address");
  return ntohs(address.sin6_port);
}

Fd connect_tcp(const std::string& host, uint16_t port, std::chrono::seconds timeout) {
  const auto addresses = resolve(host, port);
  std::string reason;
  for (const addrinfo* address = addresses.get(); address != nullptr; address = address->ai_next) {
    // A host without IPv6 has no such sockets, and the next address may still do.
    Fd socket(::socket(address->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0));
    // socket(7): the send timeout bounds connect() too, which then fails with EINPROGRESS.
    set_option(socket.get(), SOL_SOCKET, SO_SNDTIMEO,
               timeval{.tv_sec = timeout.count(), .tv_usec = 0});
    if (socket && connect(socket.get(), address->ai_addr, address->ai_addrlen) == 0) {
      tune_tcp(socket.get());
      return socket;
    }
    reason = errno == EINPROGRESS ? "it does not answer" : std::generic_category().message(errno);
  }
  fail(ErrorCode::kUnavailable, "cannot connect to {} port {}: {}", host, port, reason);
}

void tune_tcp(int socket) {
  set_option(socket, IPPROTO_TCP, TCP_NODELAY, 1);
  set_option(socket, SOL_SOCKET, SO_KEEPALIVE, 1);
  set_option(socket, IPPROTO_TCP, TCP_KEEPIDLE, 30);
  set_option(socket, IPPROTO_TCP, TCP_KEEPINTVL, 10);
  set_option(socket, IPPROTO_TCP, TCP_KEEPCNT, 3);
}

}  // namespace hutch::http
