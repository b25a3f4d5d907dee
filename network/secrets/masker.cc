#include "network/secrets/masker.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "base/text.h"
#include "http/json.h"
#include "network/secrets/escapes.h"

namespace hutch::network {
namespace {

// Minimum sizes for masking a value's encoded forms, its trimmed form and its last word. Anything
// shorter would also match unrelated text.
constexpr size_t kMinEncodedSize = 8;
constexpr size_t kMinTrimmedSize = 4;
constexpr size_t kMinPartSize = 16;
constexpr size_t kValueSizePerOpeningLetter = 5;

// The base64 letters that depend on the value alone, when `offset` bytes come before it.
std::string encoded_core(const std::string& value, size_t offset) {
  const std::string encoded = http::to_base64(std::string(offset, '\0') + value);
  const size_t first = (offset * 8 + 5) / 6;
  const size_t end = (offset + value.size()) * 8 / 6;
  return encoded.substr(first, end - first);
}

// Maps characters that encoders interchange to one: upper and lower case, the two base64 alphabets
// (RFC 4648, sections 4 and 5), and a form's space and plus.
char fold(char letter) {
  if (letter >= 'A' && letter <= 'Z') {
    return static_cast<char>(letter - 'A' + 'a');
  }
  if (letter == '+' || letter == '-') {
    return ' ';
  }
  return letter == '_' ? '/' : letter;
}

bool is_plain(char folded) {
  return (folded >= 'a' && folded <= 'z') || (folded >= '0' && folded <= '9');
}

// A text with its escapes undone, its letters folded, and without the zeros of UTF-16.
struct Unescaped {
  explicit Unescaped(std::string_view text) : letters(text.size(), '\0'), offsets(text.size()) {
    size_t count = 0;
    for (size_t at = 0; at < text.size();) {
      const DecodedByte letter = decode_first_byte(text.substr(at));
      letters[count] = fold(letter.value);
      offsets[count] = static_cast<uint32_t>(at);
      count += letter.value != '\0' ? 1 : 0;
      at += letter.size;
    }
    letters.resize(count);
  }

  std::string letters;
  // Where each letter begins in the text.
  std::vector<uint32_t> offsets;
};

// memmem(3) takes linear time, whatever the needle.
void for_each_match(std::string_view text, std::string_view needle, const auto& visit) {
  const char* const end = text.data() + text.size();
  const char* rest = text.data();
  while (const void* found = ::memmem(rest, end - rest, needle.data(), needle.size())) {
    rest = static_cast<const char*>(found) + needle.size();
    visit(static_cast<size_t>(static_cast<const char*>(found) - text.data()));
  }
}

// Where `opening` first stands in the text, or else may begin at its end. The text's size if
// neither.
size_t find_start(std::string_view text, std::string_view opening, bool may_be_partial) {
  if (const size_t whole = text.find(opening); whole != std::string_view::npos) {
    return whole;
  }
  while (may_be_partial && !text.ends_with(opening)) {
    opening.remove_suffix(1);
  }
  return text.size() - (may_be_partial ? opening.size() : 0);
}

void add_once(std::vector<std::string>& needles, std::string needle) {
  if (!needle.empty() && std::ranges::find(needles, needle) == needles.end()) {
    needles.push_back(std::move(needle));
  }
}

}  // namespace

void Masker::add(std::string_view value) {
  // A server drops the spaces around a header's value.
  const std::string whole(trim(value).size() >= kMinTrimmedSize ? trim(value) : value);
  add_forms(whole);
  // A server may also split "Bearer TOKEN" or "NAME:PASSWORD", and echo only the last part.
  if (const size_t separator = whole.find_last_of(" :");
      separator != std::string::npos && whole.size() - separator > kMinPartSize) {
    add_forms(whole.substr(separator + 1));
  }
}

void Masker::add_forms(const std::string& value) {
  opening_size_ = std::min(opening_size_, value.size() / kValueSizePerOpeningLetter);
  const bool is_long = value.size() >= kMinEncodedSize;
  const auto add_form = [&](const std::string& form) {
    add_exactly(form);
    if (is_long) {
      add_loosely(form);
    }
  };
  add_form(value);
  for (const size_t offset : {0, 1, 2}) {
    if (const std::string core = encoded_core(value, offset); core.size() >= kMinEncodedSize) {
      add_form(core);
    }
  }
  if (is_long) {
    // The hexadecimal form also makes max_match_size() cover UTF-16, which is just as long.
    add_loosely(to_hex(to_bytes(value)));
  }
}

void Masker::add_exactly(std::string text) {
  max_match_size_ = std::max(max_match_size_, text.size());
  add_once(exact_, std::move(text));
}

void Masker::add_loosely(std::string_view text) {
  std::string folded(text);
  std::ranges::transform(folded, folded.begin(), fold);
  const size_t plain_count = std::ranges::count_if(folded, is_plain);
  max_match_size_ =
      std::max(max_match_size_, plain_count + (folded.size() - plain_count) * kMaxEscapeSize);
  add_once(loose_, std::move(folded));
  // If the value itself contains something like "%41", an exact echo is unescaped before matching,
  // so the needle must be too.
  add_once(loose_, Unescaped(text).letters);
}

void Masker::cover(std::string_view text, std::string& masked) const {
  for (const std::string& needle : exact_) {
    for_each_match(text, needle, [&](size_t at) { std::fill_n(&masked[at], needle.size(), '*'); });
  }
  if (loose_.empty()) {
    return;
  }
  const Unescaped unescaped(text);
  for (const std::string& needle : loose_) {
    for_each_match(unescaped.letters, needle, [&](size_t at) {
      const size_t first = unescaped.offsets[at];
      const size_t last = unescaped.offsets[at + needle.size() - 1];
      std::fill_n(&masked[first], last + decode_first_byte(text.substr(last)).size - first, '*');
    });
  }
}

void Masker::mask(std::string& whole) const {
  cover(std::string(whole), whole);
}

std::string Masker::feed(std::string_view piece) {
  if (empty()) {
    return std::string(piece);
  }
  const size_t passed = tail_.size() - held_.size();
  std::string masked = tail_.substr(0, passed).append(held_).append(piece);
  cover(tail_.append(piece), masked);
  held_ = std::move(masked.erase(0, passed));

  size_t kept = std::min(tail_.size(), max_match_size_ - 1);
  // No secret holds a line break.
  if (const size_t line_end = tail_.find_last_of("\r\n"); line_end != std::string::npos) {
    kept = std::min(kept, tail_.size() - line_end - 1);
  }
  tail_.erase(0, tail_.size() - kept);
  return release(find_opening(true));
}

std::string Masker::flush() {
  return release(find_opening(false));
}

// The first place in the tail at which a form of a value may begin.
size_t Masker::find_opening(bool may_be_partial) const {
  std::string_view text = tail_;
  size_t first = text.size();
  for (const std::string_view needle : exact_) {
    first = std::min(first, find_start(text, needle.substr(0, opening_size_), may_be_partial));
  }
  if (loose_.empty()) {
    return first;
  }
  if (may_be_partial) {
    // An escape that has not ended may stand for any letter.
    text = text.substr(
        0, text.find_first_of("%\\&", text.size() - std::min(text.size(), kMaxEscapeSize - 1)));
  }
  const Unescaped unescaped(text);
  for (const std::string_view needle : loose_) {
    const size_t at =
        find_start(unescaped.letters, needle.substr(0, opening_size_), may_be_partial);
    first = std::min<size_t>(first,
                             at < unescaped.letters.size() ? unescaped.offsets[at] : text.size());
  }
  return first;
}

// Gives the held bytes that come before that place in the tail.
std::string Masker::release(size_t up_to) {
  const size_t count = held_.size() - std::min(held_.size(), tail_.size() - up_to);
  std::string released = std::exchange(held_, held_.substr(count));
  released.resize(count);
  return released;
}

std::string Masker::finish() {
  tail_.clear();
  return std::exchange(held_, {});
}

}  // namespace hutch::network
