#pragma once

#include <chrono>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <stop_token>
#include <string>
#include <string_view>

#include "http/tls.h"
#include "hutch/fd.h"

struct ssl_st;

namespace hutch::http {

// How long a peer may stay silent. An empty one waits for ever.
using Timeout = std::optional<std::chrono::milliseconds>;
inline constexpr Timeout kForever = std::nullopt;

// A connected stream socket, with or without TLS, and its read buffer. One thread may read while
// another writes. Calls block, and fail with kTimeout or kDisconnected. Nothing raises SIGPIPE.
class Stream {
 public:
  static constexpr size_t kBufferSize = size_t{64} << 10;

  // What a call that does not block has come to.
  struct Attempt {
    // The bytes that it moved.
    size_t count = 0;
    // POLLIN or POLLOUT, if it could do nothing and must be repeated after that event.
    short awaits = 0;
  };

  explicit Stream(Fd socket);
  Stream(const Stream&) = delete;
  Stream& operator=(const Stream&) = delete;
  ~Stream();

  // Each starts TLS, before anything has been read. A client sends `host` as SNI and requires it,
  // be it a name or an address, of the server's certificate.
  void accept_tls(const TlsContext& context, Timeout timeout);
  void connect_tls(const TlsContext& context, const std::string& host, Timeout timeout);
  // Leaves the server's handshake to the first read.
  void expect_tls(const TlsContext& context);
  bool is_tls() const { return tls_ != nullptr; }
  // After the end of the stream: whether it was TLS that ended without close_notify. Whoever is on
  // the path can end it so.
  bool lacks_close_notify();

  // Reads at least one byte, or none at the end of the stream.
  size_t read(std::span<char> into, Timeout timeout);
  // Writes everything. The timeout starts again whenever the peer takes some.
  void write(std::string_view data, Timeout timeout);
  Attempt try_write(std::string_view data);
  // Tells the peer that nothing more will be written.
  void finish_writing();
  // Ends the connection, from any thread: reads see its end and writes fail.
  void abort() const noexcept;

  // For parsers: bytes received and not yet consumed, which read() also returns first.
  std::string_view buffered() const { return {buffer_.get() + begin_, end_ - begin_}; }
  void consume(size_t count) { begin_ += count; }
  // Adds to buffered(), which must not be full. Returns false at the end of the stream.
  bool fill(Timeout timeout, const std::stop_token& stop = {});
  Attempt try_fill();
  // Whether there is input that poll(2) does not show, since it is buffered here or in OpenSSL.
  bool has_input();
  // Frees the buffer if it is empty, so that an idle connection costs little.
  void shrink();

  // Whether the peer has neither sent anything nor hung up, so that an idle connection can be
  // reused.
  bool is_quiet() const;
  int fd() const { return socket_.get(); }

 private:
  Attempt try_receive(std::span<char> into);
  template <typename Operation>
  Attempt try_tls(Operation operation);
  template <typename Try>
  size_t complete(Try attempt, Timeout timeout, const std::stop_token& stop = {});
  void start_tls(const TlsContext& context);

  Fd socket_;
  std::unique_ptr<ssl_st, void (*)(ssl_st*)> tls_;
  std::mutex tls_mutex_;  // Held during calls into OpenSSL, never while waiting for the socket.
  std::unique_ptr<char[]> buffer_;
  size_t begin_ = 0;
  size_t end_ = 0;
};

// Copies bytes both ways, passing on each half-close, until both directions have ended, either
// side fails, or `stop` fires. This is what follows an upgrade to WebSocket.
void relay(Stream& left, Stream& right, const std::stop_token& stop);

}  // namespace hutch::http
