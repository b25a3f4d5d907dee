#pragma once

#include "api/router.h"
#include "service/fleet/caller.h"
#include "service/fleet/event.h"
#include "service/fleet/fleet.h"

namespace hutch::api {

// Throws kPermissionDenied, and records that, unless the key may make the call. It never waits.
void check_access(const Fleet& fleet, const KeyInfo& key, const RouteMatch& match);

// Records that the key may not make its call, and throws kPermissionDenied.
[[noreturn]] void refuse_key(const Fleet& fleet, const KeyInfo& key, const std::string& reason,
                             EventDetails details = {});

}  // namespace hutch::api
