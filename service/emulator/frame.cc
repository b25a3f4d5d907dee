#include "service/emulator/frame.h"

#include <unistd.h>

#include <cstring>

#include "base/bytes.h"
#include "base/fail.h"
#include "base/size.h"

namespace hutch::emulator {
namespace {

struct Header {
  uint32_t kind;
  uint32_t subject;
  uint32_t size;
};

// The largest payload is a command line.
constexpr size_t kMaxPayload = 4 * kMiB;
constexpr size_t kReadSize = 128 * kKiB;

}  // namespace

bool FrameReader::fill(int fd) {
  if (start_ > 0) {
    std::memmove(buffer_.data(), buffer_.data() + start_, end_ - start_);
    end_ -= std::exchange(start_, 0);
  }
  if (buffer_.size() < end_ + kReadSize) {
    buffer_.resize(end_ + kReadSize);
  }
  const ssize_t count = ::read(fd, buffer_.data() + end_, kReadSize);
  if (count > 0) {
    end_ += count;
  }
  return count > 0 || (count < 0 && errno == EAGAIN);
}

std::optional<Frame> FrameReader::next() {
  const std::string_view rest(buffer_.data() + start_, end_ - start_);
  Header header{};
  if (rest.size() < sizeof header) {
    return std::nullopt;
  }
  std::memcpy(&header, rest.data(), sizeof header);
  if (header.size > kMaxPayload) {
    fail(ErrorCode::kMalformedData, "a message of {} bytes is too large", header.size);
  }
  if (rest.size() < sizeof header + header.size) {
    return std::nullopt;
  }
  start_ += sizeof header + header.size;
  return Frame{header.kind, header.subject, rest.substr(sizeof header, header.size)};
}

void Outbox::append(const Frame& frame) {
  const Header header{frame.kind, frame.subject, static_cast<uint32_t>(frame.payload.size())};
  append(to_string_view(bytes_of(header)));
  append(frame.payload);
}

bool Outbox::flush(int fd) {
  bool reader_present = true;
  while (!empty()) {
    const ssize_t count = ::write(fd, buffer_.data() + start_, size());
    if (count <= 0) {
      reader_present = count == 0 || errno == EAGAIN;
      break;
    }
    start_ += count;
  }
  if (!reader_present) {
    start_ = buffer_.size();
  }
  // Moving the rest only once it is the smaller part keeps the cost linear.
  if (start_ >= size()) {
    buffer_.erase(0, std::exchange(start_, 0));
  }
  return reader_present;
}

}  // namespace hutch::emulator
