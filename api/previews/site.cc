#include "api/previews/site.h"

#include "base/format.h"
#include "base/text.h"

namespace hutch::api {

namespace {

void replace_origin(std::string& url, std::string_view from, std::string_view to) {
  if (url.starts_with(from) &&
      (url.size() == from.size() || url.find_first_of("/?#", from.size()) == from.size())) {
    url.replace(0, from.size(), to);
  }
}

// A cookie with a Domain attribute would either reach other previews too, or name localhost and be
// refused by the browser.
std::string without_domain(std::string_view cookie) {
  const size_t end = std::min(cookie.find(';'), cookie.size());
  std::string kept(cookie.substr(0, end));
  for (const std::string_view attribute : split(cookie.substr(end), ';')) {
    if (to_lower(trim(attribute.substr(0, attribute.find('=')))) != "domain") {
      kept.append("; ").append(attribute);
    }
  }
  return kept;
}

}  // namespace

std::string PreviewSite::authority() const {
  return port == (is_https ? 443 : 80) ? domain : fmt::format("{}:{}", domain, port);
}

std::string PreviewSite::origin_of(std::string_view label) const {
  return fmt::format("{}://{}.{}", scheme(), label, authority());
}

// The port is ignored, because port forwarding or a proxy may have changed it.
std::string PreviewSite::label_in(std::string_view host) const {
  const std::string name = to_lower(host.substr(0, host.find(':')));
  const size_t dot = name.find('.');
  return dot != std::string::npos && name.substr(dot + 1) == domain ? name.substr(0, dot) : "";
}

void translate_request(http::Headers& headers, const std::string& origin, uint16_t port) {
  // Frameworks check these headers as they check Host, and compare them with Origin.
  for (const char* name :
       {"Forwarded", "X-Forwarded-Host", "X-Forwarded-Port", "X-Forwarded-Proto"}) {
    headers.remove(name);
  }
  const std::string host = fmt::format("localhost:{}", port);
  headers.set("Host", host);
  headers.set("Hutch-Preview-Origin", origin);
  // Another page's origin stays as it is, so that the server can still refuse it.
  for (auto& [name, value] : headers) {
    if (http::equal_ignoring_case(name, "Origin") || http::equal_ignoring_case(name, "Referer")) {
      replace_origin(value, origin, "http://" + host);
    }
  }
}

void translate_response(http::Headers& headers, const std::string& origin, uint16_t port) {
  // These are orders to an nginx in front, such as to serve one of its internal files instead. That
  // nginx must not hold back a page that streams either.
  for (const char* name : {"X-Accel-Redirect", "X-Accel-Expires", "X-Accel-Limit-Rate",
                           "X-Accel-Charset", "X-Accel-Buffering"}) {
    headers.remove(name);
  }
  if (!headers.find("Content-Length")) {
    headers.add("X-Accel-Buffering", "no");
  }
  for (auto& [name, value] : headers) {
    if (http::equal_ignoring_case(name, "Location")) {
      for (const char* host : {"localhost", "127.0.0.1", "0.0.0.0"}) {
        replace_origin(value, fmt::format("http://{}:{}", host, port), origin);
      }
    } else if (http::equal_ignoring_case(name, "Set-Cookie")) {
      value = without_domain(value);
    }
  }
}

}  // namespace hutch::api
