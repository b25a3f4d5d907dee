#pragma once

#include <optional>
#include <string_view>

#include "base/size.h"
#include "http/json.h"

namespace hutch::api {

// In base64 this is just under the 5 MB that models commonly accept.
inline constexpr size_t kMaxImage = 3584 * kKiB;

// The media type of a PNG, JPEG, GIF or WebP file, from its first bytes.
std::optional<std::string_view> image_type(std::string_view start);

// A result's block for such a file. Throws kLimitExceeded, and says how to make a smaller one, if a
// model would refuse it.
http::Json image_block(std::string_view bytes);

}  // namespace hutch::api
