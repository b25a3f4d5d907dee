#pragma once

#include <charconv>
#include <concepts>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/bytes.h"

namespace hutch {

// Without white space at either end.
std::string_view trim(std::string_view text);

// Changes ASCII letters only.
std::string to_lower(std::string_view text);

// The parts between separators, trimmed, without the empty ones.
std::vector<std::string_view> split(std::string_view text, char separator);

// The parts with the separator between them.
std::string join(const auto& parts, std::string_view separator) {
  std::string text;
  std::string_view before;
  for (const std::string_view part : parts) {
    text.append(std::exchange(before, separator)).append(part);
  }
  return text;
}

// Two lower-case digits for each byte.
std::string to_hex(Bytes bytes);

// In double quotes, with control characters and invalid UTF-8 escaped: safe for a terminal or a
// log.
std::string quote(std::string_view text);

// quote() without the quotes, for text that becomes part of a message.
std::string escape(std::string_view text);

// As one word of a POSIX shell, in which nothing is expanded.
std::string shell_quoted(std::string_view text);

// Returns nullopt unless the whole text is a number that fits in Integer.
template <std::integral Integer>
std::optional<Integer> parse_integer(std::string_view text, int base = 10) {
  const char* const end = text.data() + text.size();
  Integer value = 0;
  const auto parsed = std::from_chars(text.data(), end, value, base);
  if (parsed.ec != std::errc() || parsed.ptr != end) {
    return std::nullopt;
  }
  return value;
}

}  // namespace hutch
