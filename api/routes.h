#pragma once

#include "api/router.h"

// One table of routes for each resource: x_routes() is in rest/x_routes.cc, and MCP's is in
// mcp/routes.cc. Each handler is named after its operationId in openapi.yaml, with `handle_` in
// front where another function has that name.

namespace hutch::api {

Routes backup_routes();
Routes code_routes();
Routes event_routes();
Routes file_routes();
Routes folder_routes();
Routes image_routes();
Routes key_routes();
Routes lifecycle_routes();
Routes mcp_routes();
Routes network_routes();
Routes port_routes();
Routes process_routes();
Routes quota_routes();
Routes sandbox_routes();
Routes secret_routes();
Routes service_routes();
Routes sign_in_routes();
Routes snapshot_routes();
Routes stats_routes();
Routes tool_routes();
Routes usage_routes();
Routes volume_routes();

inline Routes all_routes() {
  Routes all;
  for (const Routes& table : {
           process_routes(), tool_routes(),    file_routes(),      folder_routes(),
           code_routes(),    sandbox_routes(), lifecycle_routes(), snapshot_routes(),
           volume_routes(),  image_routes(),   network_routes(),   port_routes(),
           secret_routes(),  usage_routes(),   stats_routes(),     event_routes(),
           quota_routes(),   key_routes(),     sign_in_routes(),   mcp_routes(),
           backup_routes(),  service_routes(),
       }) {
    all.insert(all.end(), table.begin(), table.end());
  }
  return all;
}

}  // namespace hutch::api
