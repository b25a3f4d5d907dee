#include "http/tcp_address.h"

#include "base/fail.h"
#include "base/text.h"
#include "http/url.h"

namespace hutch::http {

TcpAddress TcpAddress::parse(std::string_view text) {
  Url url;
  try {
    url = parse_url(fmt::format("tcp://{}", text));
  } catch (const Error&) {
    // The user wrote no URL, so the message below serves better.
    url = {};
  }
  if (url.host.empty() || !url.port) {
    fail(ErrorCode::kInvalidArgument, "{} is not HOST:PORT, as in 127.0.0.1:8080", quote(text));
  }
  return {.host = url.host, .port = *url.port};
}

std::string TcpAddress::text() const {
  return host.find(':') == std::string::npos ? fmt::format("{}:{}", host, port)
                                             : fmt::format("[{}]:{}", host, port);
}

bool TcpAddress::is_loopback() const {
  return host == "localhost" || host == "::1" ||
         (host.starts_with("127.") && host.find_first_not_of("0123456789.") == std::string::npos);
}

}  // namespace hutch::http
