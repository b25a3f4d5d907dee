#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "http/message.h"
#include "http/stream.h"

namespace hutch::http {

// How the receiver will know where a body ends.
struct Framing {
  enum class Kind : uint8_t { kNoBody, kLength, kChunked, kUntilClose };

  static Framing none() { return {Kind::kNoBody}; }
  static Framing until_close() { return {Kind::kUntilClose}; }
  // By its length where that is known, and in chunks otherwise.
  static Framing of(std::optional<uint64_t> length) {
    return {length ? Kind::kLength : Kind::kChunked, length.value_or(0)};
  }

  Kind kind;
  uint64_t length = 0;
};

// Sends one message. The head waits for the first write(), flush() or finish(), so that a short
// message is one system call. Content-Length and Transfer-Encoding are set from the framing,
// whatever the head says; with no body they stay as given, which is what HEAD needs.
// A head that holds a line break fails with kInvalidArgument.
class BodyWriter {
 public:
  BodyWriter(Stream& stream, const Request& head, Framing framing);
  BodyWriter(Stream& stream, const Response& head, Framing framing);

  // Sends `data` at once.
  void write(std::string_view data);
  // Sends the head now.
  void flush();
  // Sends the last of the data and ends the message. Only a chunked body can have trailers.
  void finish(std::string_view data = {}, const Headers& trailers = {});
  // Returns what finish() would send, for a caller that must not block.
  std::string finish_unsent(std::string_view data);

  bool started() const { return started_; }
  bool finished() const { return finished_; }
  void set_timeout(Timeout timeout) { timeout_ = timeout; }

 private:
  BodyWriter(Stream& stream, std::string start_line, const Headers& headers, Framing framing);
  void append(std::string_view data);
  void append_fields(const Headers& fields);
  void append_end(std::string_view data, const Headers& trailers);

  Stream* stream_;
  Framing framing_;  // Its length counts down.
  std::string pending_;
  Timeout timeout_ = kForever;
  bool started_ = false;
  bool finished_ = false;
};

}  // namespace hutch::http
