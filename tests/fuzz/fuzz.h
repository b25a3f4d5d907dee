#pragma once

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <string>

#include "base/bytes.h"

namespace hutch::fuzz {

// A fuzzer's bytes, taken as a sequence of choices. Past their end every choice is zero.
class Input {
 public:
  explicit Input(Bytes bytes) : rest_(bytes) {}

  bool empty() const { return rest_.empty(); }

  // Up to `size` bytes.
  std::string text(size_t size) {
    const Bytes taken = rest_.first(std::min(size, rest_.size()));
    rest_ = rest_.subspan(taken.size());
    return std::string(to_string_view(taken));
  }

  template <typename T>
  T any() {
    T value{};
    std::ranges::copy(to_bytes(text(sizeof(T))), mutable_bytes_of(value).begin());
    return value;
  }

  uint32_t below(uint32_t limit) {
    return (limit <= 256 ? any<uint8_t>() : any<uint32_t>()) % limit;
  }
  bool one_in(uint32_t count) { return below(count) == count - 1; }

  // Mostly below `limit`, so that a run gets past the checks, and at times anything.
  template <typename T>
  T usually_below(uint32_t limit) {
    return one_in(16) ? any<T>() : static_cast<T>(below(limit));
  }

  // A valid file or message with a few bytes changed, and at times cut short.
  std::string damage(std::string bytes) {
    for (uint32_t left = below(6); left > 0 && !bytes.empty(); --left) {
      // An index or a footer is at the end, behind much data.
      const uint32_t size = bytes.size();
      const uint32_t position = one_in(2) ? below(size) : size - 1 - below(std::min(size, 200U));
      bytes[position] = any<char>();
    }
    if (one_in(8)) {
      bytes.resize(below(bytes.size() + 1));
    }
    return bytes;
  }

 private:
  Bytes rest_;
};

// Each target defines this. A finding is a crash, a sanitizer's report or an exception.
void run(Input& input);

inline void require(bool condition) {
  if (!condition) {
    std::abort();
  }
}

}  // namespace hutch::fuzz
