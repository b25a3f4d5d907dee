#pragma once

#include <functional>
#include <stop_token>
#include <string>

#include "api/tools/definitions.h"

namespace hutch::api {

using ToolRunner = std::function<http::Json(const std::string& name, const http::Json& arguments,
                                            const std::stop_token& stop)>;

// MCP's stdio transport: one message a line, and each tool call on a thread of its own. Returns
// once the input has ended and the calls under way are answered. If `stop` fires or the output's
// reader has gone, those calls are cancelled instead. The caller must block or ignore SIGPIPE.
void serve_mcp(int input, int output, const ToolRunner& run_tool, const std::stop_token& stop,
               ToolSet tools = ToolSet::kDefault);

}  // namespace hutch::api
