#include "network/proxy/proxy_dial.h"

#include <netinet/tcp.h>

#include <system_error>

#include "base/io.h"
#include "http/reader.h"
#include "http/socket.h"
#include "network/socket.h"

namespace hutch::network {
namespace {

// Squid gives up on a server after 60 seconds, and its reason is better than ours.
constexpr std::chrono::seconds kProxyAnswerTime(75);
// Goes on to the proxy's next address after about 7 seconds.
constexpr int kProxySynRetries = 2;

}  // namespace

ProxyDial::ProxyDial(EventLoop& loop, const UpstreamProxy& proxy,
                     std::optional<std::string> tunnel_to, Handler on_end)
    : loop_(loop),
      proxy_(proxy),
      tunnel_to_(std::move(tunnel_to)),
      on_end_(std::move(on_end)),
      timer_(loop, [this] { finish("cannot reach the service's proxy: " + failure_); }) {
  for (const Endpoint& endpoint : proxy.endpoints()) {
    untried_.push_back(endpoint);
  }
  connect_to_next();
}

void ProxyDial::connect_to_next() {
  watch_ = {};
  while (!untried_.empty()) {
    const Endpoint endpoint = untried_.front();
    untried_.pop_front();
    try {
      socket_ = make_socket(endpoint.address.family(), SOCK_STREAM);
      http::tune_tcp(socket_.get());
      set_option(socket_.get(), SOL_TCP, TCP_SYNCNT, kProxySynRetries);
      const SocketAddress target(endpoint);
      if (::connect(socket_.get(), target.get(), target.size()) < 0 && errno != EINPROGRESS) {
        fail(ErrorCode::kUnavailable, "{}", std::generic_category().message(errno));
      }
      watch_ = loop_.watch(socket_.get(), EPOLLIN | EPOLLOUT | EPOLLRDHUP | EPOLLET,
                           [this](uint32_t events) { advance(events); });
      failure_ = "it does not answer";
      timer_.start(kProxyAnswerTime);
      return;
    } catch (const Error& error) {
      failure_ = error.what();
    }
  }
  timer_.start({});
}

void ProxyDial::advance(uint32_t events) {
  if (!has_sent_request_ && (events & EPOLLERR) != 0) {
    int error = 0;
    socklen_t size = sizeof error;
    ::getsockopt(socket_.get(), SOL_SOCKET, SO_ERROR, &error, &size);
    failure_ = std::generic_category().message(error);
    connect_to_next();
    return;
  }
  Refusal failure;
  try {
    if (tunnel_to_) {
      if (!std::exchange(has_sent_request_, true)) {
        send_request();
      }
      const std::optional<int> status = take_status(events);
      if (!status) {
        return;
      }
      if (*status / 100 != 2) {
        failure = proxy_.describe_refusal(*status);
      }
    }
  } catch (const Error& error) {
    failure = fmt::format("the service's proxy gave no tunnel: {}", error.what());
  }
  finish(failure);
}

// A new socket takes these few bytes at once.
void ProxyDial::send_request() {
  std::string request = fmt::format(
      "CONNECT {0} HTTP/1.1\r\nHost: {0}\r\nUser-Agent: hutch/" HUTCH_VERSION "\r\n", *tunnel_to_);
  if (!proxy_.credentials().empty()) {
    request += fmt::format("Proxy-Authorization: Basic {}\r\n", proxy_.credentials());
  }
  request += "\r\n";
  send_all(socket_.get(), to_bytes(request));
}

// Nothing until the answer's head is whole. A server that speaks first may be right behind it, so
// this takes no more than the head from the socket.
std::optional<int> ProxyDial::take_status(uint32_t events) {
  std::string bytes(http::kMaxHeadSize, '\0');
  for (;;) {
    const ssize_t size = ::recv(socket_.get(), bytes.data(), bytes.size(), MSG_PEEK);
    if (size < 0 && errno == EAGAIN) {
      return std::nullopt;
    }
    const std::string_view arrived(bytes.data(), check(size, "read its answer"));
    const std::optional<http::ResponseStart> start = http::parse_response_start(arrived);
    if (!start) {
      if ((events & EPOLLRDHUP) != 0 || arrived.size() == bytes.size()) {
        fail(ErrorCode::kDisconnected, "its answer broke off");
      }
      return std::nullopt;
    }
    read_exact(socket_.get(), to_mutable_bytes(bytes).first(start->head_size));
    if (start->status >= 200) {
      return start->status;
    }
  }
}

void ProxyDial::finish(const Refusal& failure) {
  watch_ = {};
  timer_.cancel();
  // The handler may destroy this dial.
  const Handler on_end = std::move(on_end_);
  on_end(failure);
}

}  // namespace hutch::network
