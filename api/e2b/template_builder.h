#pragma once

#include "api/e2b/builds.h"

namespace hutch::api::e2b {

// Does the recipe's steps in a sandbox of the tenant's, and adds its snapshot as a version of the
// template. What each RUN and COPY leaves is a snapshot too, from which a later build can go on.
void build_template(Fleet& fleet, Builds& builds, Build& build, const Recipe& recipe,
                    const std::stop_token& stop);

}  // namespace hutch::api::e2b
