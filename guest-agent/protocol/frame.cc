#include "guest-agent/protocol/frame.h"

#include <sys/socket.h>

#include <algorithm>
#include <cstring>

#include "base/fail.h"

namespace hutch::agent {

void fail_unexpected(MessageType type) {
  fail(ErrorCode::kMalformedData, "a message of type {} is out of place", static_cast<int>(type));
}

void append_frame(std::string& output, FrameHeader header, const Message& message) {
  if (message.payload.size() > kMaxPayloadSize) {
    fail(ErrorCode::kLimitExceeded,
         "the request has {}, and the limit is {}; put long text in a file or on standard input",
         format_size(message.payload.size()), format_size(kMaxPayloadSize));
  }
  header.type = message.type;
  header.payload_size = static_cast<uint32_t>(message.payload.size());
  output += to_string_view(bytes_of(header));
  output += message.payload;
}

std::optional<FrameHeader> FrameReader::peek_header() const {
  FrameHeader header;
  if (end_ - begin_ < sizeof header) {
    return std::nullopt;
  }
  std::memcpy(&header, buffer_.data() + begin_, sizeof header);
  if (header.magic != FrameHeader::kMagic || header.payload_size > kMaxPayloadSize) {
    fail(ErrorCode::kMalformedData, "a frame has no valid header");
  }
  return header;
}

std::optional<Frame> FrameReader::next() {
  const std::optional<FrameHeader> header = peek_header();
  if (!header || end_ - begin_ < sizeof(FrameHeader) + header->payload_size) {
    return std::nullopt;
  }
  const Frame frame{
      .header = *header,
      .payload = to_bytes(buffer_).subspan(begin_ + sizeof(FrameHeader), header->payload_size)};
  begin_ += frame.size();
  return frame;
}

FrameReader::Progress FrameReader::read_from(int socket) {
  const size_t frame_size =
      sizeof(FrameHeader) + peek_header().value_or(FrameHeader{}).payload_size;
  if (begin_ > 0) {
    std::memmove(buffer_.data(), buffer_.data() + begin_, end_ - begin_);
    end_ -= std::exchange(begin_, 0);
  }
  const size_t wanted_end = frame_size + read_ahead_;
  buffer_.resize(std::max(buffer_.size(), wanted_end));

  const ssize_t count = retry_interrupted(
      [&] { return ::recv(socket, buffer_.data() + end_, wanted_end - end_, MSG_DONTWAIT); });
  if (count <= 0) {
    return count < 0 && errno == EAGAIN ? Progress::kWouldBlock : Progress::kEnded;
  }
  end_ += count;
  return Progress::kRead;
}

}  // namespace hutch::agent
