#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "base/bytes.h"
#include "base/codec.h"
#include "base/size.h"

// The framing of the agent's protocol. docs/guest.md describes the whole.
//
// A call is a conversation that outlives the stream it began on. Each side counts the bytes of the
// frames that it has sent and received in a call, and keeps what the other has not confirmed. So
// after a break both go on where they were, and no request runs twice.

namespace hutch::agent {

enum class MessageType : uint16_t;

inline constexpr size_t kMaxPayloadSize = kMiB;

// How much of a file or of standard input one message carries.
inline constexpr size_t kPieceSize = 256 * kKiB;

// The agent holds output back while this much is unconfirmed.
inline constexpr size_t kWindowSize = 256 * kKiB;

struct FrameHeader {
  static constexpr uint16_t kMagic = 0xa648;

  uint16_t magic = kMagic;
  MessageType type{};
  uint32_t payload_size = 0;
  uint64_t call = 0;

  // The sender's counts for this call: before this frame, and of the peer's frames.
  uint64_t sent = 0;
  uint64_t received = 0;
};
static_assert(sizeof(FrameHeader) == 32);

// One of the structures of messages.h, encoded.
struct Message {
  Message(MessageType message_type, std::string bytes)
      : type(message_type), payload(std::move(bytes)) {}

  template <typename Body>
    requires requires { Body::kType; }
  Message(const Body& body)  // NOLINT(google-explicit-constructor)
      : Message(Body::kType, encode(body)) {}

  MessageType type;
  std::string payload;
};

// Fields that a later version has appended are ignored.
template <typename Body>
Body decode_body(Bytes payload) {
  return Decoder(payload).get<Body>();
}

[[noreturn]] void fail_unexpected(MessageType type);

struct Frame {
  FrameHeader header;
  Bytes payload;

  size_t size() const { return sizeof header + payload.size(); }

  template <typename Body>
  bool is() const {
    return header.type == Body::kType;
  }

  // Throws kMalformedData if the frame holds something else.
  template <typename Body>
  Body as() const {
    if (!is<Body>()) {
      fail_unexpected(header.type);
    }
    return decode_body<Body>(payload);
  }
};

// Fills in the header's type and size. Throws kLimitExceeded if the message is too large.
void append_frame(std::string& output, FrameHeader header, const Message& message);

// Cuts a stream into frames, in memory for one frame.
class FrameReader {
 public:
  enum class Progress : uint8_t { kRead, kWouldBlock, kEnded };

  // With no `read_ahead`, it never takes a byte past the frame that it is reading.
  explicit FrameReader(size_t read_ahead) : read_ahead_(read_ahead) {}

  // The next whole frame, valid until read_from(). Throws kMalformedData for a bad header.
  std::optional<Frame> next();

  // Reads once without blocking, after next() has given nothing. An error ends the stream.
  Progress read_from(int socket);

  bool empty() const { return begin_ == end_; }

 private:
  std::optional<FrameHeader> peek_header() const;

  size_t read_ahead_;
  std::string buffer_;
  size_t begin_ = 0;
  size_t end_ = 0;
};

}  // namespace hutch::agent
