#pragma once

#include <optional>
#include <string>

#include "api/previews/site.h"
#include "http/tls.h"
#include "hutch/fd.h"

namespace hutch::api::e2b {

struct Options {
  Fd socket;
  std::optional<http::TlsContext> tls;
  // Where the SDKs are to send all their calls.
  std::string url;
  // A sandbox's port is at PORT-ID under its domain.
  PreviewSite site;
  // Refuses every request until the administrator has once turned it on, in this home.
  bool is_on_demand = false;
};

}  // namespace hutch::api::e2b
