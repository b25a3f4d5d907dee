#include "network/secrets/escapes.h"

#include <array>
#include <cstdint>
#include <optional>
#include <utility>

#include "base/text.h"

namespace hutch::network {
namespace {

constexpr std::array<std::pair<std::string_view, char>, 5> kEntities = {
    {{"&amp;", '&'}, {"&lt;", '<'}, {"&gt;", '>'}, {"&quot;", '"'}, {"&apos;", '\''}}};

std::optional<DecodedByte> read_number(std::string_view digits, int base, size_t size) {
  const std::optional<uint8_t> value = parse_integer<uint8_t>(digits, base);
  return value ? std::optional(DecodedByte{static_cast<char>(*value), size}) : std::nullopt;
}

std::optional<DecodedByte> read_hex_after(std::string_view prefix, std::string_view text) {
  const size_t size = prefix.size() + 2;
  if (!text.starts_with(prefix) || text.size() < size) {
    return std::nullopt;
  }
  return read_number(text.substr(prefix.size(), 2), 16, size);
}

std::optional<DecodedByte> read_backslash(std::string_view text) {
  if (text.size() >= 2 && std::string_view(R"("'/\)").find(text[1]) != std::string_view::npos) {
    return DecodedByte{text[1], 2};
  }
  return read_hex_after(text.starts_with("\\x") ? "\\x" : "\\u00", text);
}

std::optional<DecodedByte> read_entity(std::string_view text) {
  for (const auto& [name, value] : kEntities) {
    if (text.starts_with(name)) {
      return DecodedByte{value, name.size()};
    }
  }
  const size_t end = text.substr(0, kMaxEscapeSize).find(';');
  if (!text.starts_with("&#") || end == std::string_view::npos) {
    return std::nullopt;
  }
  const size_t first = text[2] == 'x' ? 3 : 2;
  return read_number(text.substr(first, end - first), first == 3 ? 16 : 10, end + 1);
}

}  // namespace

DecodedByte decode_first_byte(std::string_view text) {
  const DecodedByte plain{text.front()};
  switch (plain.value) {
    case '%':
      return read_hex_after("%", text).value_or(plain);
    case '\\':
      return read_backslash(text).value_or(plain);
    case '&':
      return read_entity(text).value_or(plain);
    default:
      return plain;
  }
}

}  // namespace hutch::network
