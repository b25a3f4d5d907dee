#include "api/console/pages.h"

#include <algorithm>
#include <string>
#include <string_view>

namespace hutch::api {
namespace {

struct ConsoleFile {
  std::string_view name;
  std::string_view media_type;
  std::string_view etag;
  bool is_gzipped;  // Every browser takes gzip, so no plain copy is kept.
  std::string_view body;
};

// tools/console/bundle.py writes these.
constexpr ConsoleFile kConsoleFiles[] = {
#include "api/console/console_files.inc"
};

constexpr std::string_view kConsolePath = "/console/";

// xterm.js makes style elements and attributes, so styles alone may be inline. A style can load
// nothing from elsewhere. With no Trusted Types policy, the browser refuses to parse any string as
// markup or script.
constexpr char kContentSecurityPolicy[] =
    "default-src 'none'; script-src 'self'; style-src 'self' 'unsafe-inline'; img-src 'self'; "
    "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'; trusted-types 'none'";

http::Reply file_reply(const ConsoleFile& file, const http::Request& request) {
  http::Headers headers{{"Content-Security-Policy", kContentSecurityPolicy},
                        {"Cross-Origin-Opener-Policy", "same-origin"},
                        {"Cross-Origin-Resource-Policy", "same-origin"},
                        {"Referrer-Policy", "no-referrer"},
                        {"X-Content-Type-Options", "nosniff"},
                        {"Cache-Control", "no-cache"},
                        {"ETag", std::string(file.etag)}};
  if (request.headers.lists("If-None-Match", file.etag)) {
    return {{304, std::move(headers)}};
  }
  headers.add("Content-Type", std::string(file.media_type));
  if (file.is_gzipped) {
    headers.add("Content-Encoding", "gzip");
  }
  return {{200, std::move(headers)}, std::string(file.body)};
}

}  // namespace

std::optional<http::Reply> console_page(const http::Request& request) {
  if (request.method != "GET") {
    return std::nullopt;
  }
  std::string_view path = std::string_view(request.target).substr(0, request.target.find('?'));
  if (path == "/" || path == "/console") {
    return http::Reply{{302, {{"Location", std::string(kConsolePath)}}}};
  }
  if (!path.starts_with(kConsolePath)) {
    return std::nullopt;
  }
  path.remove_prefix(kConsolePath.size());
  const ConsoleFile* const file =
      std::ranges::find(kConsoleFiles, path.empty() ? "index.html" : path, &ConsoleFile::name);
  if (file == std::end(kConsoleFiles)) {
    return std::nullopt;
  }
  return file_reply(*file, request);
}

}  // namespace hutch::api
