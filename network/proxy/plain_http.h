#pragma once

#include <stop_token>
#include <string>

#include "network/http_relay.h"
#include "network/proxy/upstream_proxy.h"

namespace hutch::network {

// Passes a guest's plain HTTP to the upstream proxy, which is the interception's server, in the
// absolute form (RFC 9112, section 3.2.2): proxies allow no tunnel to port 80. Every request goes
// to `origin`, whatever the guest writes. Returns when the connection has ended, or on `stop`.
void serve_plain_http(Interception interception, const UpstreamProxy& proxy,
                      const http::TcpAddress& origin, const std::stop_token& stop);

}  // namespace hutch::network
