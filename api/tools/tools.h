#pragma once

#include <stop_token>
#include <string>
#include <string_view>

#include "http/json.h"

namespace hutch {
class ManagedSandbox;
}  // namespace hutch

// The four tools that a model gets. Their definitions and results have the shapes that MCP gives
// them, and the API, MCP and the SDKs all take them from here.

namespace hutch::api {

const http::Json& tool_definitions();

bool is_tool(std::string_view name);
// The error message for a name that is no tool.
std::string no_such_tool(std::string_view name);

// An error that the model can fix, such as a bad argument or a missing file, is a result with
// `isError`. A crashed sandbox is booted again, and the next result says so. Any other failure of
// the sandbox is thrown.
http::Json run_tool(ManagedSandbox& managed, std::string_view name, http::Json arguments,
                    const std::stop_token& stop);

http::Json tool_error(std::string_view message);

}  // namespace hutch::api
