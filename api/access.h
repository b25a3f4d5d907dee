#pragma once

#include "api/router.h"
#include "service/fleet/caller.h"
#include "service/fleet/fleet.h"

namespace hutch::api {

// Throws kPermissionDenied, and records that, unless the key may make the call. It never waits.
void check_access(const Fleet& fleet, const KeyInfo& key, const RouteMatch& match);

}  // namespace hutch::api
