#pragma once

#include <string>
#include <string_view>

#include "api/input.h"

// The tools that a model gets, as MCP defines a tool. The API, MCP and the SDKs all take them from
// definitions.json.

namespace hutch::api {

// The first four, or all.
enum class ToolSet : uint8_t { kDefault, kAll };
inline constexpr size_t kDefaultTools = 4;

// From "default" or "all".
ToolSet tool_set_named(std::string_view name);

Json::Array tool_definitions(ToolSet set);

bool is_tool(std::string_view name, ToolSet set);
FieldNames arguments_of_tool(std::string_view name);
// The error message for a name that is no tool.
std::string no_such_tool(std::string_view name, ToolSet set);

}  // namespace hutch::api
