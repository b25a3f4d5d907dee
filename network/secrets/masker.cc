#include "network/secrets/masker.h"

#include <algorithm>
#include <cstring>

#include "http/json.h"

namespace hutch::network {
namespace {

// Below this, the base64 of a short value would turn up in unrelated text.
constexpr size_t kMinEncodedSize = 8;

// The base64 letters that depend on the value alone, when `offset` bytes come before it.
std::string encoded_core(const std::string& value, size_t offset) {
  const std::string encoded = http::to_base64(std::string(offset, '\0') + value);
  const size_t first = (offset * 8 + 5) / 6;
  const size_t end = (offset + value.size()) * 8 / 6;
  return encoded.substr(first, end - first);
}

}  // namespace

void Masker::add(const std::string& value) {
  needles_.push_back(value);
  for (const size_t offset : {0, 1, 2}) {
    if (std::string core = encoded_core(value, offset); core.size() >= kMinEncodedSize) {
      needles_.push_back(std::move(core));
    }
  }
  // Longest first, in case one value holds another.
  std::ranges::sort(needles_, std::greater(), &std::string::size);
  longest_ = needles_.front().size();
}

void Masker::mask(std::string& whole) const {
  char* const end = whole.data() + whole.size();
  for (const std::string& needle : needles_) {
    char* rest = whole.data();
    while (void* found = ::memmem(rest, end - rest, needle.data(), needle.size())) {
      rest = std::fill_n(static_cast<char*>(found), needle.size(), '*');
    }
  }
}

std::string Masker::feed(std::string_view piece) {
  std::string text = finish().append(piece);
  if (!empty()) {
    mask(text);
    size_t safe = text.size() - std::min(text.size(), longest_ - 1);
    // No secret holds a line break, so each event of a stream goes out whole.
    if (const size_t line_end = text.find_last_of("\r\n"); line_end != std::string::npos) {
      safe = std::max(safe, line_end + 1);
    }
    held_ = text.substr(safe);
    text.resize(safe);
  }
  return text;
}

}  // namespace hutch::network
