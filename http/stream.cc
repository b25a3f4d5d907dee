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

namespace hutch::http {

namespace {

constexpr int kSendFlags = MSG_DONTWAIT | MSG_NOSIGNAL;

bool should_retry() {
  return errno == EAGAIN || errno == EINTR;
}

[[noreturn]] void fail_lost(std::string_view reason) {
  fail(ErrorCode::kDisconnected, "the connection was lost: {}", reason);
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

Stream::Stream(Fd socket)
    : socket_(std::move(socket)),
      tls_(nullptr, SSL_free),
      buffer_(std::make_unique_for_overwrite<char[]>(kBufferSize)) {}

Stream::~Stream() = default;

void Stream::await(short event, Timeout timeout) const {
  pollfd waiter{.fd = fd(), .events = event, .revents = 0};
  const auto limit = timeout ? std::clamp<int64_t>(timeout->count(), 0, INT_MAX) : -1;
  if (poll(&waiter, 1, static_cast<int>(limit)) == 0) {
    fail(ErrorCode::kTimeout, "timed out waiting for the other side of the connection to {}",
         event == POLLIN ? "send" : "read");
  }
}

// Repeats a non-blocking OpenSSL call until it succeeds. Returns 0 at the end of the stream.
template <typename Operation>
int Stream::drive_tls(Operation operation, Timeout timeout) {
  const auto start = std::chrono::steady_clock::now();
  for (;;) {
    std::unique_lock lock(tls_mutex_);
    ERR_clear_error();
    const int result = operation(tls_.get());
    const int error = SSL_get_error(tls_.get(), result);
    if (error == SSL_ERROR_NONE || error == SSL_ERROR_ZERO_RETURN) {
      return std::max(result, 0);
    }
    if (error != SSL_ERROR_WANT_READ && error != SSL_ERROR_WANT_WRITE) {
      if (const long verdict = SSL_get_verify_result(tls_.get()); verdict != X509_V_OK) {
        fail(ErrorCode::kUnavailable, "the server's certificate is not trusted: {}",
             X509_verify_cert_error_string(verdict));
      }
      fail_lost("TLS: " + take_tls_error());
    }
    lock.unlock();
    // The timeout covers the whole operation, so a peer cannot extend it by sending byte by byte.
    const auto spent = std::chrono::steady_clock::now() - start;
    await(error == SSL_ERROR_WANT_READ ? POLLIN : POLLOUT,
          timeout ? *timeout - std::chrono::floor<std::chrono::milliseconds>(spent) : kForever);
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

void Stream::accept_tls(const TlsContext& context, Timeout timeout) {
  start_tls(context);
  if (drive_tls(SSL_accept, timeout) == 0) {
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
  if (drive_tls(SSL_connect, timeout) == 0) {
    fail_lost("the server left during the TLS handshake");
  }
}

size_t Stream::receive(std::span<char> into, Timeout timeout) {
  if (tls_) {
    const auto read = [&](SSL* ssl) {
      return SSL_read(ssl, into.data(), clamp_to_int(into.size()));
    };
    return static_cast<size_t>(drive_tls(read, timeout));
  }
  for (;;) {
    const ssize_t count = ::recv(fd(), into.data(), into.size(), MSG_DONTWAIT);
    if (count >= 0) {
      return static_cast<size_t>(count);
    }
    if (!should_retry()) {
      fail_lost(std::generic_category().message(errno));
    }
    await(POLLIN, timeout);
  }
}

size_t Stream::send(std::string_view data, Timeout timeout) {
  if (tls_) {
    const auto write = [&](SSL* ssl) {
      return SSL_write(ssl, data.data(), clamp_to_int(data.size()));
    };
    const int count = drive_tls(write, timeout);
    if (count == 0) {
      fail_lost("the other side closed it");
    }
    return static_cast<size_t>(count);
  }
  for (;;) {
    const ssize_t count = ::send(fd(), data.data(), data.size(), kSendFlags);
    if (count >= 0) {
      return static_cast<size_t>(count);
    }
    if (!should_retry()) {
      fail_lost(std::generic_category().message(errno));
    }
    await(POLLOUT, timeout);
  }
}

size_t Stream::read(std::span<char> into, Timeout timeout) {
  if (buffered().empty()) {
    return receive(into, timeout);
  }
  const size_t count = buffered().copy(into.data(), into.size());
  consume(count);
  return count;
}

bool Stream::fill(Timeout timeout) {
  std::memmove(buffer_.get(), buffer_.get() + begin_, end_ - begin_);
  end_ -= begin_;
  begin_ = 0;
  const size_t count = receive({buffer_.get() + end_, kBufferSize - end_}, timeout);
  end_ += count;
  return count > 0;
}

void Stream::write(std::string_view data, Timeout timeout) {
  while (!data.empty()) {
    data.remove_prefix(send(data, timeout));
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
