#pragma once

#include <cstddef>
#include <string_view>

namespace hutch::network {

// The longest escape that stands for one byte, as in \u002B or &quot;.
inline constexpr size_t kMaxEscapeSize = 6;

struct DecodedByte {
  char value = 0;
  // How many bytes of the text encode it.
  size_t size = 1;
};

// Decodes the first byte of `text`, which is plain or escaped as in a URL, JSON or HTML. `text`
// must not be empty.
DecodedByte decode_first_byte(std::string_view text);

}  // namespace hutch::network
