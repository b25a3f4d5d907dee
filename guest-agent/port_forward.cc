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
#include "guest-agent/machine/tcp_sockets.h"

namespace hutch::agent {
namespace {

int family_of(const TcpAddress& address) {
  return std::holds_alternative<sockaddr_in>(address) ? AF_INET : AF_INET6;
}

// `call` is bind(2) or connect(2).
Fd try_at(const TcpAddress& address, decltype(&::connect) call) {
  Fd socket(::socket(family_of(address), SOCK_STREAM | SOCK_CLOEXEC, 0));
  const auto apply = [&](const auto& raw) {
    return call(socket.get(), reinterpret_cast<const sockaddr*>(&raw), sizeof raw);
  };
  return std::visit(apply, address) == 0 ? std::move(socket) : Fd();
}

// A listener may outlive its address, and a connection to that would leave the guest.
bool is_own(TcpAddress address) {
  if (auto* const ipv4 = std::get_if<sockaddr_in>(&address)) {
    ipv4->sin_port = 0;
  } else {
    std::get<sockaddr_in6>(address).sin6_port = 0;
  }
  return static_cast<bool>(try_at(address, ::bind));
}

// Loopback comes first, because it reaches most servers without a search.
Fd connect_to_listener(uint16_t port) {
  const sockaddr_in ipv4{
      .sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
  const sockaddr_in6 ipv6{
      .sin6_family = AF_INET6, .sin6_port = htons(port), .sin6_addr = in6addr_loopback};
  for (const TcpAddress& loopback : {TcpAddress(ipv4), TcpAddress(ipv6)}) {
    if (Fd socket = try_at(loopback, ::connect)) {
      return socket;
    }
  }
  for (const TcpAddress& address : find_listeners(port)) {
    if (Fd socket = is_own(address) ? try_at(address, ::connect) : Fd()) {
      return socket;
    }
  }
  fail(ErrorCode::kUnavailable, "nothing listens on port {} in the sandbox", port);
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
      peer = connect_to_listener(request.port);
    } catch (const Error& error) {
      reply(stream, call, to_failure(error));
      return;
    }
    const int on = 1;
    ::setsockopt(peer.get(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
    reply(stream, call, Done{});
    copy_both_ways(stream, peer.get());
  } catch (const std::exception&) {
    // Closing both sockets is how either side learns that the other broke.
    return;
  }
}

}  // namespace hutch::agent
