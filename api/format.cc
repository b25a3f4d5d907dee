#include "api/format.h"

#include <algorithm>
#include <bit>
#include <cstdint>

#include "base/format.h"

namespace hutch::api {

namespace {

constexpr size_t kMaxContinuationBytes = 3;

// 0 for ASCII, 1 for a continuation byte, and otherwise the length of the character it starts.
size_t leading_ones(char byte) {
  return std::countl_one(static_cast<uint8_t>(byte));
}

// `bytes` are the start and the end of a text of `size` bytes.
std::string cut_text(std::string_view bytes, uint64_t size, size_t limit) {
  if (size <= bytes.size() && bytes.size() <= limit) {
    return std::string(bytes);
  }
  const size_t half = std::min(limit, bytes.size()) / 2;
  const std::string_view head = without_split_end(bytes.substr(0, half));
  const std::string_view tail = without_split_start(bytes.substr(bytes.size() - half));
  return fmt::format("{}\n[... {} of {} bytes cut here ...]\n{}", head,
                     size - head.size() - tail.size(), size, tail);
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

std::string output_text(const KeptOutput& output, size_t limit) {
  return cut_text(output.bytes, output.size, limit);
}

std::string cut_middle(std::string_view text, size_t limit) {
  return cut_text(text, text.size(), limit);
}

}  // namespace hutch::api
