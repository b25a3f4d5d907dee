#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "base/fail.h"

// The big-endian numbers and counted strings of DNS, TLS and IP headers.

namespace hutch::network {

// Input that is cut short throws kMalformedData.
class WireReader {
 public:
  explicit WireReader(std::string_view input) : rest_(input) {}

  std::string_view take(size_t size) {
    if (size > rest_.size()) {
      fail(ErrorCode::kMalformedData, "a message is cut short");
    }
    const std::string_view taken = rest_.substr(0, size);
    rest_.remove_prefix(size);
    return taken;
  }

  uint64_t number(size_t width) {
    uint64_t value = 0;
    for (const char byte : take(width)) {
      value = value << 8 | static_cast<uint8_t>(byte);
    }
    return value;
  }

  // A length of `width` bytes, and then that many.
  std::string_view counted(size_t width) { return take(number(width)); }

  std::string_view rest() const { return rest_; }
  bool empty() const { return rest_.empty(); }

 private:
  std::string_view rest_;
};

inline void append_number(std::string& output, uint64_t value, size_t width) {
  while (width-- > 0) {
    output += static_cast<char>(value >> (8 * width));
  }
}

}  // namespace hutch::network
