#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "http/message.h"

namespace hutch::api {

// The address scheme of previews. Each has an origin of its own: SCHEME://LABEL.DOMAIN:PORT.
struct PreviewSite {
  bool is_https = false;
  // Browsers resolve every name under "localhost" to loopback (RFC 6761, section 6.3).
  std::string domain = "localhost";
  uint16_t port = 0;

  std::string_view scheme() const { return is_https ? "https" : "http"; }
  // The domain, with the port unless that is the scheme's own.
  std::string authority() const;
  std::string origin_of(std::string_view label) const;
  // The label in a Host header. Empty unless the host is directly under the domain.
  std::string label_in(std::string_view host) const;
};

// Many development servers accept only the host name localhost. These two rewrite headers between
// http://localhost:PORT, which the guest sees, and `origin`, which the browser sees.
void translate_request(http::Headers& headers, const std::string& origin, uint16_t port);
void translate_response(http::Headers& headers, const std::string& origin, uint16_t port);

}  // namespace hutch::api
