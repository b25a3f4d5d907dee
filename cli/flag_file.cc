#include "cli/flag_file.h"

#include <algorithm>
#include <array>

#include "base/fail.h"
#include "base/text.h"

namespace hutch::cli {

namespace {

constexpr std::string_view kUtf8ByteOrderMark = "\xef\xbb\xbf";
constexpr std::string_view kFlagNameLetters =
    "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_";

// A # within a word, as in a password, begins no comment. `text` follows the name or the =.
std::string_view without_comment(std::string_view text) {
  return trim(text.substr(0, std::min(text.find(" #"), text.find("\t#"))));
}

std::string parse_flag_value(std::string_view text) {
  const std::string_view value = trim(text);
  if (!value.starts_with('"') && !value.starts_with('\'')) {
    return std::string(without_comment(text));
  }
  const size_t end = value.find(value.front(), 1);
  if (end == std::string_view::npos || !without_comment(value.substr(end + 1)).empty()) {
    fail(ErrorCode::kInvalidArgument, "a value that begins with a quote must end with it");
  }
  return std::string(value.substr(1, end - 1));
}

FlagLine parse_flag_line(std::string_view line, size_t number) {
  line.remove_prefix(line.starts_with("--") ? 2 : 0);
  std::string name = to_lower(line.substr(0, line.find_first_not_of(kFlagNameLetters)));
  std::ranges::replace(name, '_', '-');
  const std::string_view rest = line.substr(name.size());
  if (name.empty() || (!rest.empty() && rest.find_first_of(" \t=") != 0)) {
    fail(ErrorCode::kInvalidArgument, "write NAME = VALUE, as in listen = 127.0.0.1:7070");
  }
  if (without_comment(rest).ends_with(" \\") || without_comment(rest) == "\\") {
    fail(ErrorCode::kInvalidArgument, "leave out the \\ at its end: each flag has its own line");
  }
  FlagLine parsed{.number = number, .flag = "--" + name};
  if (trim(rest).starts_with('=')) {
    parsed.value = parse_flag_value(trim(rest).substr(1));
  } else if (!without_comment(rest).empty()) {
    parsed.value = parse_flag_value(rest);
  }
  return parsed;
}

}  // namespace

std::vector<FlagLine> parse_flag_file(std::string_view text, std::string_view file) {
  text.remove_prefix(text.starts_with(kUtf8ByteOrderMark) ? kUtf8ByteOrderMark.size() : 0);
  std::vector<FlagLine> lines;
  for (size_t number = 1; !text.empty(); ++number) {
    const size_t end = std::min(text.find_first_of("\r\n"), text.size());
    const std::string_view line = trim(text.substr(0, end));
    text.remove_prefix(end);
    text.remove_prefix(text.starts_with("\r\n") ? 2 : std::min<size_t>(text.size(), 1));
    try {
      if (line.find('\0') != std::string_view::npos) {
        fail(ErrorCode::kInvalidArgument, "it has a zero byte, as UTF-16 does; save it as UTF-8");
      }
      if (!line.empty() && !line.starts_with('#') && !line.starts_with(';')) {
        lines.push_back(parse_flag_line(line, number));
      }
    } catch (const Error& error) {
      fail(error.code(), "{}:{}: {}", file, number, error.what());
    }
  }
  return lines;
}

std::optional<bool> parse_switch(std::string_view word) {
  constexpr std::array kOn = {"true", "yes", "on", "1"};
  constexpr std::array kOff = {"false", "no", "off", "0"};
  const std::string lower = to_lower(word);
  const bool is_on = std::ranges::count(kOn, lower) > 0;
  return is_on || std::ranges::count(kOff, lower) > 0 ? std::optional(is_on) : std::nullopt;
}

}  // namespace hutch::cli
