#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "http/message.h"

namespace hutch::api {

// Where a browser finds previews. Each has an origin of its own, with its label before the domain.
struct PreviewSite {
  bool is_https = false;
  // Browsers take every name under this one for their own machine.
  std::string domain = "localhost";
  uint16_t port = 0;

  std::string_view scheme() const { return is_https ? "https" : "http"; }
  std::string origin_of(std::string_view label) const;
  // From a Host header. Empty unless it is a name directly under the domain.
  std::string label_in(std::string_view host) const;
};

// Development servers answer only to localhost, so that is what the guest is told it is. These two
// translate between that and `origin`, which is what the browser sees.
void translate_request(http::Headers& headers, const std::string& origin, uint16_t port);
void translate_response(http::Headers& headers, const std::string& origin, uint16_t port);

}  // namespace hutch::api
