#pragma once

#include <cstddef>
#include <string_view>

namespace hutch::network {

// The most bytes that an encoder writes for one, as in \u002B or &quot;.
inline constexpr size_t kMaxEscapeSize = 6;

struct Letter {
  char value = 0;
  // How many bytes stand for it.
  size_t size = 1;
};

// The first letter of a text that is not empty, be it plain or escaped as in a URL, JSON or HTML.
Letter read_letter(std::string_view text);

}  // namespace hutch::network
