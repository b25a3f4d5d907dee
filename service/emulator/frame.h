#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace hutch::emulator {

// A message between the real machine and the emulated host. Both ends are always of one build, so
// the format has no version.
struct Frame {
  uint32_t kind = 0;
  // What the message is about, such as a stream's number.
  uint32_t subject = 0;
  std::string_view payload;
};

// Collects frames from a non-blocking descriptor.
class FrameReader {
 public:
  // Reads what has arrived. Returns false at the end of the stream.
  bool fill(int fd);

  // The next whole frame. Its payload lasts until the next fill().
  std::optional<Frame> next();

 private:
  std::string buffer_;
  size_t start_ = 0;
  size_t end_ = 0;
};

// Bytes that wait for a non-blocking descriptor to take them.
class Outbox {
 public:
  void append(std::string_view bytes) { buffer_.append(bytes); }
  void append(const Frame& frame);

  // Writes what fits. Returns false, and drops the rest, if the reader has gone.
  // The caller has SIGPIPE ignored or blocked.
  bool flush(int fd);

  size_t size() const { return buffer_.size() - start_; }
  bool empty() const { return size() == 0; }

 private:
  std::string buffer_;
  size_t start_ = 0;
};

}  // namespace hutch::emulator
