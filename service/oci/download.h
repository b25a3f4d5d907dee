#pragma once

#include <functional>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "network/address.h"
#include "network/proxy/upstream_proxy.h"
#include "service/oci/helper_calls.h"

// One HTTP request to an address that a stranger chose, through libcurl. It follows no redirect.
namespace hutch::oci {

// What libcurl makes of a URL, so that the host which is judged is the one that it connects to.
struct WebAddress {
  std::string url;
  bool is_https = false;
  // Without the brackets of an IPv6 address.
  std::string host;
  uint16_t port = 0;

  // Throws kInvalidArgument unless the result is HTTP or HTTPS. `text` may be relative to `base`.
  static WebAddress of(const std::string& text, const std::string& base = "");
  bool has_origin_of(const WebAddress& other) const;
  bool is_loopback() const;
};

struct DownloadRules {
  // Gives the reason why this address of the host must not be dialled, if there is one.
  std::function<std::optional<std::string>(const std::string& host, const network::Endpoint&)>
      judge;
  // PEM certificates to trust besides the system's.
  std::string ca_roots;
  std::stop_token stop;
  // If this is null, https_proxy and its like are followed.
  const network::UpstreamProxy* proxy = nullptr;
};

struct Download {
  WebAddress address;
  std::vector<std::string> headers;
  // If set, the request is a POST of this form.
  std::optional<std::string> form;
  // Gets the body of a 200 or a 206, less its first `skipped` bytes.
  Sink sink;
  uint64_t skipped = 0;
};

struct DownloadResult {
  // 0 if no answer came.
  long status = 0;
  std::string location;
  std::string challenge;
  // The start of the body of any other answer.
  std::string complaint;
  // Why no answer came, or why the body broke off.
  std::string failure;
  // Whether that was because the server does not speak TLS.
  bool is_not_tls = false;
  bool has_connected = false;
};

// Throws kPermissionDenied if the host may not be reached, kCancelled, and what the sink throws.
// Loopback is never reached through a proxy.
DownloadResult download(const Download& request, const DownloadRules& rules);

}  // namespace hutch::oci
