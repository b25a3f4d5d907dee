#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "hutch/process_types.h"

namespace hutch::agent {

// The head and the tail of a stream of any length, in memory that grows only as it fills.
class OutputBuffer {
 public:
  static constexpr size_t kHeadSize = kKeptOutputSize / 2;
  static constexpr size_t kTailSize = kKeptOutputSize - kHeadSize;

  struct Piece {
    uint64_t offset = 0;
    std::string_view bytes;
  };

  void append(std::string_view bytes);

  // The first kept bytes at or after `offset`. Empty only at the end.
  Piece read(uint64_t offset) const;

  // How much can be appended before a byte at or after `offset` is dropped.
  uint64_t room_for_reader_at(uint64_t offset) const;

  // The size of the whole stream, dropped bytes included.
  uint64_t size() const { return size_; }
  size_t memory_size() const { return kept_.size(); }

 private:
  static size_t index_of(uint64_t offset);

  // The head, and then the tail as a ring.
  std::string kept_;
  uint64_t size_ = 0;
};

}  // namespace hutch::agent
