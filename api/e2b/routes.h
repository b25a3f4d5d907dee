#pragma once

#include "api/router.h"

// One table of routes for each part of E2B's API: x_routes() is in x_routes.cc.

namespace hutch::api::e2b {

class Call;
using Route = BasicRoute<Call>;
using Routes = std::vector<Route>;

// The control plane, whose calls have an API key.
Routes lifecycle_routes();
Routes sandbox_routes();
Routes build_routes();
Routes template_routes();

// Its path has a token.
Routes upload_routes();

// Inside a sandbox, where calls have that sandbox's token.
Routes file_routes();
Routes filesystem_routes();
Routes process_routes();
Routes code_routes();

}  // namespace hutch::api::e2b
