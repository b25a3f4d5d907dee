#pragma once

#include <string_view>

namespace hutch::api {

// A piece of UTF-8 text, without the part of a character that cutting left at that side of it.
std::string_view without_split_start(std::string_view text);
std::string_view without_split_end(std::string_view text);

}  // namespace hutch::api
