#include "client/client.h"

#include <algorithm>
#include <cstdlib>

#include "base/fail.h"
#include "base/text.h"
#include "base/unix_socket.h"
#include "client/retry.h"
#include "client/upload_body.h"
#include "http/socket.h"

namespace hutch::client {

namespace {

constexpr std::chrono::seconds kConnectTimeout(20);
constexpr std::string_view kUnixScheme = "unix:";

std::string variable(const char* name) {
  const char* const value = std::getenv(name);  // NOLINT(concurrency-mt-unsafe): never set by us
  return std::string(trim(value != nullptr ? value : ""));
}

http::Url parse_service_url(const std::string& text) {
  // A socket's path is taken literally and not percent-decoded, because people paste it as it is.
  if (to_lower(text).starts_with(kUnixScheme)) {
    std::string_view path = std::string_view(text).substr(kUnixScheme.size());
    path.remove_prefix(path.starts_with("//") ? 2 : 0);
    return {.scheme = "unix", .authority = "localhost", .path = std::string(path)};
  }
  if (!to_lower(text).starts_with("http://") && !to_lower(text).starts_with("https://")) {
    fail(ErrorCode::kInvalidArgument,
         "{} is not a service's URL; write https://HOST:PORT or unix:///PATH", quote(text));
  }
  return http::parse_url(text);
}

// JSON would replace the bytes that are not UTF-8, and the guest would run a different command.
void require_utf8(const Json& value) {  // NOLINT(misc-no-recursion): a request is shallow
  if (value.is<std::string>() && !http::is_utf8(value.text())) {
    fail(ErrorCode::kInvalidArgument,
         "{} is not UTF-8; pass such bytes in a file, or through the standard input",
         quote(value.text().substr(0, 200)));
  }
  if (value.is<Json::Array>()) {
    std::ranges::for_each(value.items(), require_utf8);
  } else if (value.is<Json::Object>()) {
    for (const Json::Member& member : value.members()) {
      require_utf8(member.name);
      require_utf8(member.value);
    }
  }
}

http::Client::Dialer dialer_for(const http::Url& url, const ServiceAddress& address) {
  std::optional<http::TlsContext> tls;
  if (url.scheme == "https") {
    tls = http::TlsContext::client(address.ca_file);
  }
  return [url, tls, shown = address.url] {
    try {
      const uint16_t port = url.port.value_or(tls ? 443 : 80);
      auto stream = std::make_unique<http::Stream>(
          url.scheme == "unix" ? connect_unix(url.path)
                               : http::connect_tcp(url.host, port, kConnectTimeout));
      if (tls) {
        stream->connect_tls(*tls, url.host, kConnectTimeout);
      }
      return stream;
    } catch (const Error& error) {
      fail(ErrorCode::kUnavailable,
           "no Hutch service can be reached at {} ({}); start `hutch serve` there, or check "
           "HUTCH_URL{}",
           shown, error.what(), tls ? " and HUTCH_CA_FILE" : "");
    }
  };
}

// A service that stops reading, or a proxy, has said why in its answer.
void finish_with(http::BodyWriter& writer, std::string_view text) {
  try {
    writer.finish(text);
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kDisconnected) {
      throw;
    }
  }
}

}  // namespace

ServiceAddress ServiceAddress::of_socket(const Path& socket) {
  return {.url = fmt::format("{}//{}", kUnixScheme, socket.native())};
}

ServiceAddress ServiceAddress::of_socket_with_key(const Path& socket) {
  return {.url = of_socket(socket).url, .api_key = variable("HUTCH_API_KEY")};
}

std::optional<ServiceAddress> ServiceAddress::from_environment() {
  ServiceAddress address{.url = variable("HUTCH_URL"), .api_key = variable("HUTCH_API_KEY")};
  if (const std::string ca_file = variable("HUTCH_CA_FILE"); !ca_file.empty()) {
    address.ca_file = ca_file;
  }
  return address.url.empty() ? std::nullopt : std::optional(address);
}

Client::Client(const ServiceAddress& address)
    : url_(parse_service_url(address.url)),
      api_key_(address.api_key),
      connections_(dialer_for(url_, address)) {}

http::Request Client::head(std::string method, const http::Target& target) const {
  // Behind a proxy the service may live under a path.
  http::Target whole{.query = target.query};
  if (url_.scheme != "unix") {
    for (const std::string_view segment : split(url_.path, '/')) {
      whole.segments.emplace_back(segment);
    }
  }
  whole.segments.insert(whole.segments.end(), target.segments.begin(), target.segments.end());
  http::Request request{std::move(method), format_target(whole), {{"Host", url_.authority}}};
  if (!api_key_.empty()) {
    request.headers.add("Authorization", "Bearer " + api_key_);
  }
  return request;
}

std::unique_ptr<http::Call> Client::send(std::string method, const http::Target& target,
                                         const Json& body, const std::stop_token& stop) {
  http::Request request = head(std::move(method), target);
  require_utf8(body);
  const std::string text = body.is_null() ? "" : body.dump();
  if (!text.empty()) {
    request.headers.add("Content-Type", "application/json");
  }
  const auto framing =
      request.method == "GET" ? http::Framing::none() : http::Framing::of(text.size());
  auto call = std::make_unique<http::Call>(connections_, request, framing, stop);
  finish_with(call->request(), text);
  return call;
}

std::unique_ptr<http::Call> Client::open(const std::string& method, const http::Target& target,
                                         const Json& body, const std::stop_token& stop) {
  return until_accepted(stop, [&] { return send(method, target, body, stop); });
}

Json Client::request(const std::string& method, const http::Target& target, const Json& body,
                     const std::stop_token& stop) {
  return read_json(*open(method, target, body, stop));
}

Json Client::upload(std::string method, const http::Target& target, const ByteSource& source,
                    const std::stop_token& stop) {
  return read_json(*open_upload(std::move(method), target, source, stop));
}

std::unique_ptr<http::Call> Client::open_upload(std::string method, const http::Target& target,
                                                const ByteSource& source,
                                                const std::stop_token& stop) {
  http::Request request = head(std::move(method), target);
  request.headers.add("Content-Type", "application/octet-stream");
  UploadBody body(source);
  const auto attempt = [&] {
    auto call =
        std::make_unique<http::Call>(connections_, request, http::Framing::of(std::nullopt), stop);
    body.send(call->request());
    return call;
  };
  return until_accepted(stop, attempt, [&] { return body.can_send_again(); });
}

std::unique_ptr<http::Call> Client::upgrade_to_tcp(const http::Target& target,
                                                   const std::stop_token& stop) {
  http::Request request = head("GET", target);
  request.headers.add("Connection", "Upgrade");
  request.headers.add("Upgrade", "tcp");
  auto upgraded = until_accepted(stop, [&] {
    auto call = std::make_unique<http::Call>(connections_, request, http::Framing::none(), stop);
    finish_with(call->request(), {});
    return call;
  });
  if (upgraded->response().head.status != 101) {
    fail(ErrorCode::kUnavailable, "something on the way to the service does not pass upgrades on");
  }
  return upgraded;
}

}  // namespace hutch::client
