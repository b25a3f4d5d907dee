#include "api/service.h"

#include <algorithm>

#include "api/call.h"
#include "api/previews/proxy.h"
#include "api/problem.h"
#include "api/routes.h"
#include "base/fail.h"
#include "base/text.h"
#include "service/fleet/keys.h"

namespace hutch::api {

namespace {

// How long the calls under way may go on once the service is ending.
constexpr std::chrono::seconds kShutdownGrace(2);

std::string_view bearer_token(const http::Request& request) {
  constexpr std::string_view kScheme = "Bearer ";
  const std::string_view value = request.headers.find("Authorization").value_or("");
  if (!http::equal_ignoring_case(value.substr(0, kScheme.size()), kScheme)) {
    fail(ErrorCode::kUnauthorized,
         "this service needs an API key; set HUTCH_API_KEY, or send \"Authorization: Bearer KEY\"");
  }
  return trim(value.substr(kScheme.size()));
}

Tenant authenticate(const Fleet& fleet, const http::Request& request) {
  try {
    return fleet.keys().authenticate(bearer_token(request));
  } catch (const Error& error) {
    // The database has failed. This request may have been a lease renewal, so no lease may expire
    // for it.
    if (error.code() != ErrorCode::kUnauthorized) {
      fleet.note_outage();
    }
    throw;
  }
}

void refuse_unrouted(http::Exchange& exchange, const RouteMatch& match) {
  const std::string_view target = exchange.request().target;
  const std::string path = quote(target.substr(0, std::min<size_t>(target.find('?'), 200)));
  if (match.methods.empty()) {
    fail(ErrorCode::kNotFound, "there is no route {}; GET /v1/openapi.yaml lists them", path);
  }
  const std::string methods = join(match.methods, ", ");
  http::Reply reply = problem_reply(
      Error(ErrorCode::kUnsupported, fmt::format("{} takes only {}", path, methods)), 405);
  reply.head.headers.add("Allow", methods);
  exchange.respond(std::move(reply.head), reply.body);
}

}  // namespace

Service::Service(Fleet& fleet, ServiceOptions options)
    : fleet_(fleet),
      options_(std::move(options)),
      routes_(all_routes()),
      server_(listeners(), server_options()) {}

Service::~Service() {
  closing_ = true;
  cleanup_stop_.request_stop();
  server_.shutdown(kShutdownGrace);
}

std::vector<http::Listener> Service::listeners() {
  std::vector<http::Listener> listeners;
  listeners.push_back({std::move(options_.local_socket), [this](http::Exchange& exchange) {
                         handle(exchange, ListenerKind::kLocal);
                       }});
  if (options_.tcp_socket) {
    listeners.push_back({std::move(options_.tcp_socket),
                         [this](http::Exchange& exchange) { handle(exchange, ListenerKind::kTcp); },
                         options_.tls});
  }
  // A connection that is refused for overload may have carried a lease renewal.
  for (http::Listener& listener : listeners) {
    listener.on_overload = [this] { fleet_.note_outage(); };
  }
  if (options_.previews) {
    const auto serve = [this, site = *options_.previews](http::Exchange& exchange) {
      serve_preview(exchange, fleet_.previews(), site);
    };
    listeners.push_back({std::move(options_.preview_socket), serve, options_.preview_tls});
  }
  return listeners;
}

http::ServerOptions Service::server_options() const {
  http::ServerOptions options;
  options.serve.refusal = [this](const std::exception& exception) {
    const Error error = to_client_error(exception);
    return problem_reply(error, status_of(error.code()));
  };
  return options;
}

void Service::close(Fleet::ShutdownMode mode) {
  if (closing_.exchange(true)) {
    return;
  }
  try {
    fleet_.close(options_.single_sandbox ? Fleet::ShutdownMode::kLeaveRunning : mode);
  } catch (...) {
    closed_.signal();
    throw;
  }
  closed_.signal();
}

Error Service::to_client_error(const std::exception& exception) const {
  Error error = to_error(exception);
  if (error.code() == ErrorCode::kCancelled && closing_) {
    return {ErrorCode::kUnavailable, "the service is shutting down"};
  }
  // The operator must fix these errors, and the caller cannot.
  if (status_of(error.code()) == 500 || error.code() == ErrorCode::kCpuMismatch) {
    options_.log(LogLevel::kError, "request_failed",
                 {{"code", std::string(error_code_name(error.code()))}, {"detail", error.what()}});
  }
  return error;
}

// A browser sends the page's origin with a request. Refusing unknown origins keeps a page from
// reaching the service through DNS rebinding, as MCP's Streamable HTTP transport requires.
void Service::check_origin(const http::Request& request) const {
  const std::optional<std::string_view> origin = request.headers.find("Origin");
  const auto matches = [&](std::string_view allowed) {
    allowed.remove_suffix(allowed.ends_with('/') ? 1 : 0);
    return http::equal_ignoring_case(allowed, *origin);
  };
  if (origin && std::ranges::none_of(options_.allowed_origins, matches)) {
    fail(ErrorCode::kPermissionDenied,
         "requests from the web page {} are refused; `hutch serve --allow-origin` admits them",
         quote(origin->substr(0, 200)));
  }
}

Tenant Service::authorize(const http::Request& request, Access access,
                          ListenerKind listener) const {
  if (access == Access::kAnyone) {
    return {};
  }
  Tenant tenant =
      listener == ListenerKind::kLocal ? Tenant::administrator() : authenticate(fleet_, request);
  if (access == Access::kAdministrator && !tenant.is_administrator()) {
    fail(ErrorCode::kPermissionDenied,
         "only the administrator can do this, on the service's Unix socket or with a key from "
         "`hutch key create --admin`");
  }
  return tenant;
}

void Service::handle(http::Exchange& exchange, ListenerKind listener) {
  const http::Request& request = exchange.request();
  check_origin(request);
  http::Target target = http::parse_target(request.target);
  RouteMatch match = match_route(routes_, request.method, target.segments);
  if (match.route == nullptr) {
    if (target.segments.size() > 2 && std::ranges::count(target.segments, "") > 0) {
      fail(ErrorCode::kInvalidArgument, "a name or an id in the path is empty");
    }
    refuse_unrouted(exchange, match);
    return;
  }
  Tenant tenant = authorize(request, match.route->access, listener);
  Call call(*this, exchange, std::move(tenant), std::move(match.parameters),
            std::move(target.query));
  match.route->handle(call);
}

}  // namespace hutch::api
