#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>

namespace hutch {

// A value that must not be recorded, and the name of its variable or its secret.
struct HiddenValue {
  std::string name;
  std::string value;
};

inline constexpr size_t kMaxRedactedSize = 1024;
// redact() needs no more of a text than this.
inline constexpr size_t kMaxTextToRedact = 32768;
// A shorter value is no secret, and would match all over a text.
inline constexpr size_t kShortestHiddenValue = 4;

enum class TextKind {
  kPlain,
  // A command or a program, in which the value of each NAME=VALUE is left out too.
  kCode,
};

// The start of the text, with $NAME in place of each hidden value, and *** in place of an API key
// or a URL's login.
std::string redact(std::string_view text, std::span<const HiddenValue> hidden, TextKind kind);

}  // namespace hutch
