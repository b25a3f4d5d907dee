#include "http/stream.h"

#include <openssl/err.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>
#include <poll.h>
#include <sys/socket.h>

#include <algorithm>
#include <climits>
#include <cstring>
#include <system_error>
#include <thread>
#include <vector>

#include "base/fail.h"
#include "base/io.h"

namespace hutch::http {

namespace {

constexpr int kSendFlags = MSG_DONTWAIT | MSG_NOSIGNAL;

bool should_retry() {
  return errno == EAGAIN || errno == EINTR;
}

[[noreturn]] void fail_lost(std::string_view reason) {
  fail(ErrorCode::kDisconnected, "the connection was lost: {}", reason);
}

// What recv(2) or send(2) has come to.
Stream::Attempt attempt_of(ssize_t count, short event) {
  if (count >= 0) {
    return {.count = static_cast<size_t>(count)};
  }
  if (!should_retry()) {
    fail_lost(std::generic_category().message(errno));
  }
  return {.awaits = event};
}

int socket_of(BIO* bio) {
  return static_cast<const Fd*>(BIO_get_data(bio))->get();
}

// OpenSSL's own socket BIO uses write(), which raises SIGPIPE in whatever program embeds us.
const BIO_METHOD* socket_method() {
  static const BIO_METHOD* const kMethod = [] {
    BIO_METHOD* method = BIO_meth_new(BIO_get_new_index() | BIO_TYPE_SOURCE_SINK, "hutch socket");
    BIO_meth_set_write(method, [](BIO* bio, const char* data, int size) {
      BIO_clear_retry_flags(bio);
      const ssize_t count = ::send(socket_of(bio), data, static_cast<size_t>(size), kSendFlags);
      if (count < 0 && should_retry()) {
        BIO_set_retry_write(bio);
      }
      return static_cast<int>(count);
    });
    BIO_meth_set_read(method, [](BIO* bio, char* data, int size) {
      BIO_clear_retry_flags(bio);
      const ssize_t count = ::recv(socket_of(bio), data, static_cast<size_t>(size), MSG_DONTWAIT);
      if (count == 0) {
        BIO_set_flags(bio, BIO_FLAGS_IN_EOF);
      } else if (count < 0 && should_retry()) {
        BIO_set_retry_read(bio);
      }
      return static_cast<int>(count);
    });
    BIO_meth_set_ctrl(method, [](BIO* bio, int command, long, void*) -> long {
      const bool at_end = BIO_test_flags(bio, BIO_FLAGS_IN_EOF) != 0;
      return command == BIO_CTRL_FLUSH || (command == BIO_CTRL_EOF && at_end) ? 1 : 0;
    });
    return method;
  }();
  return kMethod;
}

int clamp_to_int(size_t size) {
  return static_cast<int>(std::min<size_t>(size, INT_MAX));
}

}  // namespace

Stream::Stream(Fd socket) : socket_(std::move(socket)), tls_(nullptr, SSL_free) {}

Stream::~Stream() = default;

// Repeats an attempt until it does something. The timeout covers all the attempts, so a peer cannot
// extend it by sending a TLS record byte by byte.
template <typename Try>
size_t Stream::complete(Try attempt, Timeout timeout, const std::stop_token& stop) {
  const Deadline deadline = timeout ? Clock::now() + *timeout : kNoDeadline;
  for (;;) {
    const auto [count, awaits] = attempt();
    if (awaits == 0) {
      return count;
    }
    if (!wait_ready(fd(), awaits, deadline, stop)) {
      fail(ErrorCode::kTimeout, "timed out waiting for the other side of the connection to {}",
           awaits == POLLIN ? "send" : "read");
    }
  }
}

// The count is 0 at the end of the stream.
template <typename Operation>
Stream::Attempt Stream::try_tls(Operation operation) {
  const std::scoped_lock lock(tls_mutex_);
  ERR_clear_error();
  const int result = operation(tls_.get());
  switch (SSL_get_error(tls_.get(), result)) {
    case SSL_ERROR_NONE:
      return {.count = static_cast<size_t>(result)};
    case SSL_ERROR_ZERO_RETURN:
      return {};
    case SSL_ERROR_WANT_READ:
      return {.awaits = POLLIN};
    case SSL_ERROR_WANT_WRITE:
      return {.awaits = POLLOUT};
    default:
      if (const long verdict = SSL_get_verify_result(tls_.get()); verdict != X509_V_OK) {
        fail(ErrorCode::kUnavailable, "the server's certificate is not trusted: {}",
             X509_verify_cert_error_string(verdict));
      }
      fail_lost("TLS: " + take_tls_error());
  }
}

void Stream::start_tls(const TlsContext& context) {
  tls_.reset(SSL_new(context.native_handle()));
  BIO* bio = tls_ ? BIO_new(socket_method()) : nullptr;
  if (bio == nullptr) {
    fail(ErrorCode::kInternal, "cannot set up TLS: {}", take_tls_error());
  }
  BIO_set_data(bio, &socket_);
  BIO_set_init(bio, 1);
  SSL_set_bio(tls_.get(), bio, bio);
}

void Stream::expect_tls(const TlsContext& context) {
  start_tls(context);
  SSL_set_accept_state(tls_.get());
}

void Stream::accept_tls(const TlsContext& context, Timeout timeout) {
  start_tls(context);
  if (complete([this] { return try_tls(SSL_accept); }, timeout) == 0) {
    fail_lost("the client left during the TLS handshake");
  }
}

void Stream::connect_tls(const TlsContext& context, const std::string& host, Timeout timeout) {
  start_tls(context);
  const bool is_address =
      X509_VERIFY_PARAM_set1_ip_asc(SSL_get0_param(tls_.get()), host.c_str()) == 1;
  // RFC 6066, section 3: an address is not sent as SNI.
  std::string name = host;
  if (!is_address && (host.empty() || SSL_set1_host(tls_.get(), host.c_str()) != 1 ||
                      SSL_ctrl(tls_.get(), SSL_CTRL_SET_TLSEXT_HOSTNAME, TLSEXT_NAMETYPE_host_name,
                               name.data()) != 1)) {
    fail(ErrorCode::kInvalidArgument, "'{}' is not a host name that TLS can check", host);
  }
  if (complete([this] { return try_tls(SSL_connect); }, timeout) == 0) {
    fail_lost("the server left during the TLS handshake");
  }
}

// OpenSSL reads the socket to its end only if no close_notify came first.
bool Stream::lacks_close_notify() {
  const std::scoped_lock lock(tls_mutex_);
  return tls_ && BIO_test_flags(SSL_get_rbio(tls_.get()), BIO_FLAGS_IN_EOF) != 0;
}

Stream::Attempt Stream::try_receive(std::span<char> into) {
  if (tls_) {
    return try_tls([&](SSL* ssl) { return SSL_read(ssl, into.data(), clamp_to_int(into.size())); });
  }
  return attempt_of(::recv(fd(), into.data(), into.size(), MSG_DONTWAIT), POLLIN);
}

Stream::Attempt Stream::try_write(std::string_view data) {
  if (!tls_) {
    return attempt_of(::send(fd(), data.data(), data.size(), kSendFlags), POLLOUT);
  }
  const Attempt attempt =
      try_tls([&](SSL* ssl) { return SSL_write(ssl, data.data(), clamp_to_int(data.size())); });
  if (attempt.count == 0 && attempt.awaits == 0) {
    fail_lost("the other side closed it");
  }
  return attempt;
}

size_t Stream::read(std::span<char> into, Timeout timeout) {
  if (buffered().empty()) {
    return complete([&] { return try_receive(into); }, timeout);
  }
  const size_t count = buffered().copy(into.data(), into.size());
  consume(count);
  return count;
}

Stream::Attempt Stream::try_fill() {
  if (!buffer_) {
    buffer_ = std::make_unique_for_overwrite<char[]>(kBufferSize);
  }
  std::memmove(buffer_.get(), buffer_.get() + begin_, end_ - begin_);
  end_ -= std::exchange(begin_, 0);
  const Attempt attempt = try_receive({buffer_.get() + end_, kBufferSize - end_});
  end_ += attempt.count;
  return attempt;
}

bool Stream::fill(Timeout timeout, const std::stop_token& stop) {
  return complete([this] { return try_fill(); }, timeout, stop) > 0;
}

bool Stream::has_input() {
  const std::scoped_lock lock(tls_mutex_);
  return !buffered().empty() || (tls_ && SSL_pending(tls_.get()) > 0);
}

void Stream::shrink() {
  if (buffered().empty()) {
    buffer_.reset();
    begin_ = end_ = 0;
  }
}

void Stream::write(std::string_view data, Timeout timeout) {
  while (!data.empty()) {
    data.remove_prefix(complete([&] { return try_write(data); }, timeout));
  }
}

void Stream::finish_writing() {
  if (tls_) {
    const std::scoped_lock lock(tls_mutex_);
    SSL_shutdown(tls_.get());
    ERR_clear_error();
  }
  ::shutdown(fd(), SHUT_WR);
}

void Stream::abort() const noexcept {
  ::shutdown(fd(), SHUT_RDWR);
}

bool Stream::is_quiet() const {
  pollfd waiter{.fd = fd(), .events = POLLIN, .revents = 0};
  return buffered().empty() && poll(&waiter, 1, 0) == 0;
}

void relay(Stream& left, Stream& right, const std::stop_token& stop) {
  const auto abort_both = [&] {
    left.abort();
    right.abort();
  };
  const auto copy = [&](Stream& from, Stream& to) {
    try {
      while (!from.buffered().empty() || from.fill(kForever)) {
        to.write(from.buffered(), kForever);
        from.consume(from.buffered().size());
      }
      to.finish_writing();
    } catch (const Error&) {
      abort_both();
    }
  };
  const std::stop_callback on_stop(stop, abort_both);
  const std::jthread backward([&] { copy(right, left); });
  copy(left, right);
}

}  // namespace hutch::http
