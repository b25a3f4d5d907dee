#include "guest-agent/port_forward.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/socket.h>

#include <array>
#include <memory>

#include "base/fail.h"
#include "base/io.h"
#include "guest-agent/call.h"

namespace hutch::agent {
namespace {

template <typename Address>
Fd try_connect(int family, const Address& address) {
  Fd socket(::socket(family, SOCK_STREAM | SOCK_CLOEXEC, 0));
  if (::connect(socket.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) < 0) {
    return {};
  }
  const int on = 1;
  ::setsockopt(socket.get(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
  return socket;
}

Fd connect_to_loopback(uint16_t port) {
  Fd socket = try_connect(AF_INET, sockaddr_in{.sin_family = AF_INET,
                                               .sin_port = htons(port),
                                               .sin_addr = {htonl(INADDR_LOOPBACK)}});
  if (!socket) {
    socket = try_connect(AF_INET6, sockaddr_in6{.sin6_family = AF_INET6,
                                                .sin6_port = htons(port),
                                                .sin6_addr = in6addr_loopback});
  }
  if (!socket) {
    fail(ErrorCode::kUnavailable, "nothing listens on port {} in the sandbox", port);
  }
  return socket;
}

void reply(int stream, uint64_t call, const Message& message) {
  std::string frame;
  append_frame(frame, {.call = call}, message);
  send_all(stream, to_bytes(frame));
}

// One direction of a forwarded connection.
class Pump {
 public:
  Pump(int source, int sink) : source_(source), sink_(sink) {}

  bool has_ended() const { return has_ended_; }

  pollfd awaited() const {
    if (has_ended_) {
      return {.fd = -1};
    }
    return pending_.empty() ? pollfd{.fd = source_, .events = POLLIN}
                            : pollfd{.fd = sink_, .events = POLLOUT};
  }

  void move_bytes() {
    if (pending_.empty()) {
      read();
    }
    if (!pending_.empty()) {
      write();
    }
  }

 private:
  static constexpr size_t kBufferSize = 64 * kKiB;

  void read() {
    const ssize_t count = ::recv(source_, buffer_->data(), kBufferSize, MSG_DONTWAIT);
    if (count > 0) {
      pending_ = {buffer_->data(), static_cast<size_t>(count)};
    } else if (count == 0) {
      ::shutdown(sink_, SHUT_WR);
      has_ended_ = true;
    } else if (errno != EAGAIN) {
      fail_errno(errno, "read from a forwarded connection");
    }
  }

  // A peer that has stopped reading may have left an answer, so the other direction goes on.
  void write() {
    const ssize_t count =
        ::send(sink_, pending_.data(), pending_.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
    if (count >= 0) {
      pending_.remove_prefix(count);
    } else if (errno != EAGAIN) {
      has_ended_ = true;
    }
  }

  int source_;
  int sink_;
  std::unique_ptr<std::array<char, kBufferSize>> buffer_ =
      std::make_unique_for_overwrite<std::array<char, kBufferSize>>();
  std::string_view pending_;
  bool has_ended_ = false;
};

void copy_both_ways(int stream, int peer) {
  Pump inward(stream, peer);
  Pump outward(peer, stream);
  // A restore breaks the stream, which must be noticed whatever the pumps are waiting for.
  pollfd breakage{.fd = stream};
  while (!inward.has_ended() || !outward.has_ended()) {
    std::array fds{inward.awaited(), outward.awaited(), breakage};
    check(retry_interrupted([&] { return ::poll(fds.data(), fds.size(), -1); }), "wait");
    if ((fds[2].revents & POLLERR) != 0) {
      return;
    }
    if (fds[2].revents != 0) {
      breakage.fd = -1;
    }
    if (fds[0].revents != 0) {
      inward.move_bytes();
    }
    if (fds[1].revents != 0) {
      outward.move_bytes();
    }
  }
}

}  // namespace

void forward_port(int stream, uint64_t call, Connect request) noexcept {
  try {
    Fd peer;
    try {
      peer = connect_to_loopback(request.port);
    } catch (const Error& error) {
      reply(stream, call, to_failure(error));
      return;
    }
    reply(stream, call, Done{});
    copy_both_ways(stream, peer.get());
  } catch (const std::exception&) {
    // Closing both sockets is how either side learns that the other broke.
    return;
  }
}

}  // namespace hutch::agent
