#include "api/tools/definitions.h"

#include <algorithm>
#include <span>

#include "api/definitions_text.h"
#include "base/fail.h"
#include "base/text.h"

namespace hutch::api {

namespace {

std::span<const Json> tools_in(ToolSet set) {
  static const Json kParsed = Json::parse(kToolDefinitions);
  const std::span<const Json> all = kParsed.items();
  return set == ToolSet::kAll ? all : all.first(kDefaultTools);
}

std::vector<std::string_view> tool_names(ToolSet set) {
  std::vector<std::string_view> names;
  for (const Json& tool : tools_in(set)) {
    names.emplace_back(tool["name"].text());
  }
  return names;
}

}  // namespace

ToolSet tool_set_named(std::string_view name) {
  if (to_lower(name) != "all" && to_lower(name) != "default") {
    fail(ErrorCode::kInvalidArgument, "the tools are `default` or `all`, not {}",
         quote(name.substr(0, 100)));
  }
  return to_lower(name) == "all" ? ToolSet::kAll : ToolSet::kDefault;
}

Json::Array tool_definitions(ToolSet set) {
  return {tools_in(set).begin(), tools_in(set).end()};
}

bool is_tool(std::string_view name, ToolSet set) {
  return std::ranges::count(tool_names(set), name) != 0;
}

FieldNames arguments_of_tool(std::string_view name) {
  FieldNames names;
  for (const Json& tool : tools_in(ToolSet::kAll)) {
    if (tool["name"].text() == name) {
      for (const Json::Member& argument : tool["inputSchema"]["properties"].members()) {
        names.emplace_back(argument.name);
      }
    }
  }
  return names;
}

std::string no_such_tool(std::string_view name, ToolSet set) {
  return fmt::format("there is no tool named {}; the tools are {}", quote(name.substr(0, 100)),
                     join(tool_names(set), ", "));
}

}  // namespace hutch::api
