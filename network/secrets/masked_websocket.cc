#include "network/secrets/masked_websocket.h"

#include <thread>

#include "base/fail.h"
#include "network/wire.h"

namespace hutch::network {
namespace {

// RFC 6455, section 5.2.
constexpr uint8_t kFinal = 0x80;
constexpr uint8_t kExtensionBits = 0x70;
constexpr uint8_t kControl = 0x08;
constexpr uint8_t kContinuation = 0;
constexpr uint8_t kMaskBit = 0x80;
constexpr uint8_t kTwoByteLength = 126;
constexpr uint8_t kEightByteLength = 127;

std::string frame_header(uint8_t kind, uint64_t length) {
  std::string header(1, static_cast<char>(kind));
  if (length < kTwoByteLength) {
    append_number(header, length, 1);
  } else {
    append_number(header, length <= UINT16_MAX ? kTwoByteLength : kEightByteLength, 1);
    append_number(header, length, length <= UINT16_MAX ? 2 : 8);
  }
  return header;
}

class FrameRelay {
 public:
  FrameRelay(http::Stream& server, http::Stream& client, Masker masker)
      : server_(server), client_(client), masker_(std::move(masker)) {}

  // Returns false at the end of the stream.
  bool pass_frame() {
    if (server_.buffered().empty() && !server_.fill(http::kForever)) {
      return false;
    }
    const auto kind = static_cast<uint8_t>(read_number(1));
    uint64_t length = read_number(1);
    if ((kind & kExtensionBits) != 0 || (length & kMaskBit) != 0 ||
        ((kind & kControl) != 0 && length >= kTwoByteLength)) {
      fail(ErrorCode::kUnsupported, "a WebSocket frame cannot be searched for the secret");
    }
    if (length >= kTwoByteLength) {
      length = read_number(length == kTwoByteLength ? 2 : 8);
    }
    if ((kind & kControl) != 0) {
      // A control frame may come between the fragments of a message (RFC 6455, section 5.4), so it
      // is masked by itself.
      std::string payload = read_exactly(length);
      masker_.mask(payload);
      write(frame_header(kind, length) + payload);
    } else if ((kind & kFinal) != 0) {
      pass_last_fragment(kind, length);
    } else {
      pass_fragment(kind, length);
    }
    return true;
  }

 private:
  // The end of a message releases all that the masker holds back.
  void pass_last_fragment(uint8_t kind, uint64_t left) {
    std::string output = frame_header(kind, masker_.held_size() + left);
    for (output += mask_some(left); left > 0; output = mask_some(left)) {
      write(output);
    }
    write(output + masker_.finish());
  }

  // How much the masker will release is not known ahead, so each piece gets a frame of its own.
  void pass_fragment(uint8_t kind, uint64_t left) {
    do {
      const std::string payload = mask_some(left);
      write(frame_header(std::exchange(kind, kContinuation), payload.size()) + payload);
    } while (left > 0);
  }

  std::string mask_some(uint64_t& left) {
    buffer_at_least(std::min<uint64_t>(left, 1));
    const std::string piece = read_exactly(std::min<uint64_t>(left, server_.buffered().size()));
    left -= piece.size();
    return masker_.feed(piece);
  }

  void buffer_at_least(size_t size) {
    while (server_.buffered().size() < size) {
      if (!server_.fill(http::kForever)) {
        fail(ErrorCode::kDisconnected, "a WebSocket frame is cut short");
      }
    }
  }

  std::string read_exactly(size_t size) {
    buffer_at_least(size);
    std::string bytes(server_.buffered().substr(0, size));
    server_.consume(size);
    return bytes;
  }

  uint64_t read_number(size_t width) { return WireReader(read_exactly(width)).number(width); }
  void write(std::string_view bytes) { client_.write(bytes, http::kForever); }

  http::Stream& server_;
  http::Stream& client_;
  Masker masker_;
};

}  // namespace

void relay_masked_websocket(http::Stream& client, http::Stream& server, Masker masker) {
  const auto carry = [&](http::Stream& sink, const auto& step) {
    try {
      while (step()) {
      }
      sink.finish_writing();
    } catch (const Error&) {
      client.abort();
      server.abort();
    }
  };
  const auto pass_to_server = [&] {
    server.write(client.buffered(), http::kForever);
    client.consume(client.buffered().size());
    return client.fill(http::kForever);
  };
  const std::jthread outbound([&] { carry(server, pass_to_server); });
  FrameRelay frames(server, client, std::move(masker));
  carry(client, [&] { return frames.pass_frame(); });
}

}  // namespace hutch::network
