#pragma once

#include "api/call_limits.h"
#include "api/previews/site.h"
#include "http/gate.h"

namespace hutch {
class Previews;
}  // namespace hutch

namespace hutch::api {

// Passes each request of a browser on to the guest port that its host name stands for, waking the
// sandbox if need be.
http::Gate preview_gate(Previews& previews, PreviewSite site, CallLimits& limits);

}  // namespace hutch::api
