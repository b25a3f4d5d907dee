#pragma once

#include <cstdint>
#include <optional>

#include "http/message.h"

// A range of a page could hold a piece of a value, which the masker would not know. So the server
// is asked for a margin on either side, which is cut off again after masking (RFC 9110, section
// 14).

namespace hutch::network {

// With no first byte, `last` is how many bytes are wanted from the end.
struct ByteRange {
  std::optional<uint64_t> first;
  uint64_t last = UINT64_MAX;
};

// The part of a body to pass on.
struct Excerpt {
  uint64_t offset = 0;
  uint64_t size = 0;
};

// Returns the range that the request had. Anything but one range of bytes is dropped, as a server
// may ignore it too.
std::optional<ByteRange> widen_range(http::Headers& request, uint64_t margin);

// Makes the head of a partial answer that of the wanted range. Nothing for any other answer. Throws
// kUnsupported for a part that has no margin.
std::optional<Excerpt> narrow_range(http::Response& response,
                                    const std::optional<ByteRange>& wanted);

}  // namespace hutch::network
