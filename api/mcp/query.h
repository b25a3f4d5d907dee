#pragma once

#include "api/tools/definitions.h"
#include "service/fleet/requests.h"

namespace hutch::api {

// What the query of /v1/mcp asks for. It takes what the options of `hutch mcp` do.
struct McpQuery {
  CreateRequest sandbox;
  ToolSet tools = ToolSet::kDefault;
};

McpQuery read_mcp_query(const http::Query& query);

}  // namespace hutch::api
