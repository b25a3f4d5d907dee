#pragma once

#include "api/router.h"

// One table for each resource, in a file of its name. openapi.yaml describes every route.

namespace hutch::api {

Routes file_routes();
Routes mcp_routes();
Routes process_routes();
Routes sandbox_routes();
Routes service_routes();
Routes tool_routes();

inline Routes all_routes() {
  Routes all;
  for (const Routes& table : {
           process_routes(),
           tool_routes(),
           file_routes(),
           sandbox_routes(),
           mcp_routes(),
           service_routes(),
       }) {
    all.insert(all.end(), table.begin(), table.end());
  }
  return all;
}

}  // namespace hutch::api
