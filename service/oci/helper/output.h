#pragma once

#include <algorithm>
#include <functional>
#include <string>

#include "base/bytes.h"
#include "base/io.h"
#include "service/oci/layer_file.h"

namespace hutch::oci {

// Gathers small writes into large ones, and counts them. Call flush() at the end.
class Output {
 public:
  explicit Output(std::function<void(Bytes)> sink) : sink_(std::move(sink)) {}

  uint64_t size() const { return size_; }

  void write(std::string_view bytes) {
    buffer_ += bytes;
    size_ += bytes.size();
    if (buffer_.size() >= kBufferSize) {
      flush();
    }
  }

  void copy(int file, uint64_t offset, uint64_t size) {
    std::string piece;
    for (uint64_t done = 0; done < size; done += piece.size()) {
      piece.resize(std::min(size - done, kBufferSize));
      read_at(file, offset + done, to_mutable_bytes(piece));
      write(piece);
    }
  }

  void pad_to_block() { write(std::string(round_up(size_, kImageBlockSize) - size_, '\0')); }

  void flush() {
    sink_(to_bytes(buffer_));
    buffer_.clear();
  }

 private:
  static constexpr uint64_t kBufferSize = 256 * kKiB;

  std::function<void(Bytes)> sink_;
  std::string buffer_;
  uint64_t size_ = 0;
};

}  // namespace hutch::oci
