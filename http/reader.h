#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>

#include "http/message.h"
#include "http/stream.h"

namespace hutch::http {

inline constexpr size_t kMaxHeadSize = size_t{32} << 10;

class Parser;

// The body of a message being received, with its framing removed. A malformed message fails with
// kInvalidArgument, and one that is cut short with kDisconnected.
class BodyReader {
 public:
  BodyReader(Stream& stream, std::unique_ptr<Parser> parser);
  BodyReader(BodyReader&&) noexcept;
  ~BodyReader();

  // Reads what has arrived, at least one byte, or none at the end of the body.
  size_t read(std::span<char> into);
  // Reads the rest. Fails with kLimitExceeded, as early as can be known, if that is over `limit`.
  std::string read_all(size_t limit);

  // The length that the sender declared, unless the body is chunked or ends with the connection.
  std::optional<uint64_t> length() const;
  // One thread may ask while another reads.
  bool done() const;
  bool is_chunked() const;
  // The fields that followed a chunked body, once it is done.
  Headers trailers() const;
  // Whether the sender lets another message follow this one.
  bool keeps_alive() const;
  // Whether the sender speaks HTTP/1.1, and so understands chunks.
  bool is_http11() const;

  void set_timeout(Timeout timeout) { timeout_ = timeout; }
  // Once a stop is requested, a read that has to wait throws kCancelled.
  void set_stop(std::stop_token stop) { stop_ = std::move(stop); }

 private:
  Stream* stream_;
  std::unique_ptr<Parser> parser_;
  Timeout timeout_ = kForever;
  std::stop_token stop_;
};

template <typename Head>
struct Incoming {
  Head head;
  BodyReader body;
};

// Parses the head of a request as it arrives, and waits for nothing.
class RequestParser {
 public:
  RequestParser();
  ~RequestParser();

  // Takes what the stream has buffered. Returns the request once its head is whole.
  std::optional<Incoming<Request>> feed(Stream& stream);
  bool has_begun() const { return parser_ != nullptr; }

 private:
  std::unique_ptr<Parser> parser_;
};

// Each reads a head, all of which must arrive within `timeout` and fit in kMaxHeadSize.
Incoming<Request> read_request(Stream& stream, Timeout timeout);
// Reads the answer to a request of that method, skipping interim responses other than 101.
Incoming<Response> read_response(Stream& stream, std::string_view method, Timeout timeout);

struct ResponseStart {
  int status = 0;
  size_t head_size = 0;
};

// For a caller that must leave what follows the head in the socket. Nothing until the head is
// whole.
std::optional<ResponseStart> parse_response_start(std::string_view bytes);

// "Not Found" for 404.
std::string_view reason_phrase(int status);

}  // namespace hutch::http
