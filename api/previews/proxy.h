#pragma once

#include "api/previews/site.h"
#include "http/exchange.h"

namespace hutch {
class Previews;
}  // namespace hutch

namespace hutch::api {

// Passes a browser's request on to the guest port that its host name stands for, waking the sandbox
// if need be.
void serve_preview(http::Exchange& exchange, Previews& previews, const PreviewSite& site);

}  // namespace hutch::api
