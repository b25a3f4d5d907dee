#include "api/format.h"

#include <algorithm>
#include <bit>
#include <cstdint>

namespace hutch::api {

namespace {

constexpr size_t kMaxContinuationBytes = 3;

// 0 for ASCII, 1 for a continuation byte, and otherwise the length of the character it starts.
size_t leading_ones(char byte) {
  return std::countl_one(static_cast<uint8_t>(byte));
}

}  // namespace

std::string_view without_split_start(std::string_view text) {
  size_t count = 0;
  while (count < std::min(text.size(), kMaxContinuationBytes) && leading_ones(text[count]) == 1) {
    ++count;
  }
  return text.substr(count);
}

std::string_view without_split_end(std::string_view text) {
  for (size_t count = 1; count <= std::min(text.size(), kMaxContinuationBytes); ++count) {
    const size_t length = leading_ones(text[text.size() - count]);
    if (length != 1) {
      return length > count ? text.substr(0, text.size() - count) : text;
    }
  }
  return text;
}

}  // namespace hutch::api
