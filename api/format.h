#pragma once

#include <string>
#include <string_view>

#include "http/json.h"

namespace hutch::api {

// A piece of UTF-8 text, without the part of a character that cutting left at that side of it.
std::string_view without_split_start(std::string_view text);
std::string_view without_split_end(std::string_view text);

inline http::Json text_or_null(const std::string& text) {
  return text.empty() ? http::Json() : http::Json(text);
}

}  // namespace hutch::api
