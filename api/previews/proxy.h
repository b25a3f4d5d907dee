#pragma once

#include "api/call_limits.h"
#include "api/previews/site.h"
#include "http/gate.h"

namespace hutch {
class Previews;
struct PreviewRequest;
}  // namespace hutch

namespace hutch::api {

// Passes each request of a browser on to the guest port that its host name stands for, waking the
// sandbox if need be.
http::Gate preview_gate(Previews& previews, PreviewSite site, CallLimits& limits);

// One such request, whose visitor sees `origin`. `edit` has the last word on its headers.
void pass_to_guest(http::Exchange& exchange, const PreviewRequest& routed,
                   const std::string& origin, const std::function<void(http::Headers&)>& edit);

}  // namespace hutch::api
