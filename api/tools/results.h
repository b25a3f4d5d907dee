#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "http/json.h"

// A tool's result, as MCP shapes it.

namespace hutch::api {

using http::Json;

// Claude Code hides a result of over 50,000 characters from its model. This leaves room for notes.
inline constexpr size_t kMaxText = 45'000;

Json text_block(std::string_view text);
Json result_of(Json::Array blocks);
Json text_result(std::string_view text);
Json structured_result(Json outcome);
Json tool_error(std::string_view message);

void add_note(Json& result, const std::string& note);

}  // namespace hutch::api
