#pragma once

#include <cstdint>
#include <optional>

#include "http/message.h"

// A byte range (RFC 9110, section 14) could cut a secret in two, and the masker would not recognize
// the piece. So the server is asked for a margin on either side, which is cut off again after
// masking.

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

// Widens the request's Range header by `margin`, and returns the original range. A header that is
// not a single byte range is removed, which is allowed since a server may ignore Range.
std::optional<ByteRange> widen_range(http::Headers& request, uint64_t margin);

// Rewrites the head of a 206 response for the `wanted` range, and returns which part of the body to
// pass on. Returns nothing for any other status. Throws kUnsupported for a 206 that widen_range()
// did not ask for, since that has no margin.
std::optional<Excerpt> narrow_range(http::Response& response,
                                    const std::optional<ByteRange>& wanted);

}  // namespace hutch::network
