#pragma once

#include "api/service.h"
#include "http/gate.h"

namespace hutch::api::e2b {

inline constexpr const char* kTrafficTokenHeader = "E2B-Traffic-Access-Token";

// Passes a request on to a server in the guest, as a preview does.
http::Verdict admit_visitor(Service& service, const PreviewSite& site,
                            const std::string& sandbox_id, uint16_t port);

}  // namespace hutch::api::e2b
