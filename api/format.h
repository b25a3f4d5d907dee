#pragma once

#include <string>
#include <string_view>

#include "http/json.h"
#include "hutch/processes.h"

// Text for replies, which the REST routes and the tools share.

namespace hutch::api {

// Drop the partial character that a cut has left at the start, or the end, of some UTF-8 text.
std::string_view without_split_start(std::string_view text);
std::string_view without_split_end(std::string_view text);

// A command's output as text, with at most `limit` bytes of the output. Where the middle is cut, a
// line says so, and no character is split.
std::string output_text(const KeptOutput& output, size_t limit = kKeptOutputSize);

std::string cut_middle(std::string_view text, size_t limit);

inline http::Json text_or_null(const std::string& text) {
  return text.empty() ? http::Json() : http::Json(text);
}

}  // namespace hutch::api
