#pragma once

#include <functional>
#include <stop_token>
#include <string>

#include "http/json.h"

namespace hutch::api {

using ToolRunner = std::function<http::Json(const std::string& name, const http::Json& arguments,
                                            const std::stop_token& stop)>;

// MCP's stdio transport: one message a line, and each tool call on a thread of its own. Returns
// once the input has ended and the calls under way are answered. If `stop` fires, or nobody is left
// to read the output, those are cancelled instead. The caller keeps SIGPIPE from ending the
// program.
void serve_mcp(int input, int output, const ToolRunner& run_tool, const std::stop_token& stop);

}  // namespace hutch::api
