#include "api/gate.h"

#include <algorithm>

#include "api/access.h"
#include "api/call.h"
#include "api/console/pages.h"
#include "api/problem.h"
#include "api/service.h"
#include "base/fail.h"
#include "base/text.h"
#include "service/fleet/keys.h"

namespace hutch::api {
namespace {

// How long an urgent call waits before it asks for a thread again, at the least.
constexpr std::chrono::milliseconds kUrgentRetryDelay(20);

// Whether a page that the service has itself served makes the request. A proxy in front may have
// changed Host, but no page can set Sec-Fetch-Site.
bool is_same_origin(const http::Request& request, std::string_view origin) {
  const std::string_view host = request.headers.find("Host").value_or("");
  if (const std::optional<std::string_view> site = request.headers.find("Sec-Fetch-Site")) {
    return site == "same-origin";
  }
  return http::equal_ignoring_case(origin, fmt::format("http://{}", host)) ||
         http::equal_ignoring_case(origin, fmt::format("https://{}", host));
}

http::Reply unrouted(const http::Request& request, const http::Target& target,
                     const RouteMatch& match) {
  if (target.segments.size() > 2 && std::ranges::count(target.segments, "") > 0) {
    fail(ErrorCode::kInvalidArgument, "a name or an id in the path is empty");
  }
  const std::string path =
      quote(request.target.substr(0, std::min<size_t>(request.target.find('?'), 200)));
  if (match.methods.empty()) {
    fail(ErrorCode::kNotFound, "there is no route {}; GET /v1/openapi.yaml lists them", path);
  }
  const std::string methods = join(match.methods, ", ");
  http::Reply reply = problem_reply(
      Error(ErrorCode::kUnsupported, fmt::format("{} takes only {}", path, methods)), 405);
  reply.head.headers.add("Allow", methods);
  return reply;
}

// A program may well ask a guest for many files that are not there.
bool is_guests_answer(ErrorCode code) {
  using enum ErrorCode;
  return code == kFileNotFound || code == kProcessNotFound || code == kIsDirectory ||
         code == kNotDirectory || code == kDirectoryNotEmpty;
}

}  // namespace

std::string_view bearer_token(const http::Request& request) {
  constexpr std::string_view kScheme = "Bearer ";
  const std::string_view value = request.headers.find("Authorization").value_or("");
  if (!http::equal_ignoring_case(value.substr(0, kScheme.size()), kScheme)) {
    fail(ErrorCode::kUnauthorized,
         "this service needs an API key; set HUTCH_API_KEY, or send \"Authorization: Bearer KEY\"");
  }
  return trim(value.substr(kScheme.size()));
}

// A browser sends the page's origin with a request. Refusing unknown origins keeps a page from
// reaching the service through DNS rebinding, as MCP's Streamable HTTP transport requires. A page
// that rebinding has given the service's own origin has no key, and the console needs no MCP.
http::Verdict Gate::operator()(const http::Request& request) const {
  if (listener_ == Listener::kConsole && !service_.is_console_socket_open()) {
    return refuse({}, service_.refusal(Error(ErrorCode::kPermissionDenied,
                                             "the console is off: `hutch console` opens it")));
  }
  const std::optional<std::string_view> origin = request.headers.find("Origin");
  if (!origin || (listener_ != Listener::kLocal && is_same_origin(request, *origin) &&
                  !request.target.starts_with("/v1/mcp"))) {
    return route(request);
  }
  const auto matches = [&](std::string_view allowed) {
    allowed.remove_suffix(allowed.ends_with('/') ? 1 : 0);
    return http::equal_ignoring_case(allowed, *origin);
  };
  if (std::ranges::none_of(service_.options().allowed_origins, matches)) {
    const Error error(
        ErrorCode::kPermissionDenied,
        fmt::format(
            "requests from the web page {} are refused; `hutch serve --allow-origin` admits them",
            quote(origin->substr(0, 200))));
    return refuse({}, service_.refusal(error));
  }
  http::Verdict verdict = request.method == "OPTIONS" ? preflight(request) : route(request);
  verdict.headers = {{"Access-Control-Allow-Origin", std::string(*origin)},
                     {"Access-Control-Expose-Headers", "*"},
                     {"Vary", "Origin"}};
  return verdict;
}

http::Verdict Gate::route(const http::Request& request) const {
  if (std::optional<http::Reply> page = console_page(request)) {
    return {std::move(*page)};
  }
  Tenant tenant;
  try {
    http::Target target = http::parse_target(request.target);
    RouteMatch match = match_route(service_.routes(), request.method, target.segments);
    if (match.route == nullptr) {
      return refuse({}, unrouted(request, target, match));
    }
    if (match.route->reply != nullptr) {
      return {match.route->reply()};
    }
    const KeyInfo key = identify(request, *match.route);
    tenant = key.tenant;
    return admit(key, std::move(match), std::move(target.query));
  } catch (const Error& error) {
    return refuse(tenant.name, service_.refusal(error));
  }
}

KeyInfo Gate::identify(const http::Request& request, const Route& route) const {
  if (listener_ == Listener::kLocal && !request.headers.find("Authorization")) {
    return {.tenant = Tenant::administrator()};
  }
  return service_.sign_ins().authenticate(bearer_token(request), route.access == Access::kSignIn);
}

http::Verdict Gate::admit(const KeyInfo& key, RouteMatch match, http::Query query) const {
  check_access(service_.fleet(), key, match);
  const Route& route = *match.route;
  const std::string sandbox = match.parameters["id"];
  http::Handler handler = [this, &route, key = key, parameters = std::move(match.parameters),
                           query = std::move(query)](http::Exchange& exchange) mutable {
    Call call(service_, exchange, std::move(key), std::move(parameters), std::move(query),
              listener_ != Listener::kLocal);
    try {
      route.handle(call);
    } catch (const Error& error) {
      delay_failure(call, error);
      throw;
    }
  };
  return admit_call(service_, key.tenant, route.is_urgent ? route.pattern : "", sandbox,
                    std::move(handler));
}

http::Verdict Gate::refuse(const std::string& client, http::Reply reply) const {
  return {std::move(reply), client, service_.limits().delay_refusal(client)};
}

http::Verdict admit_call(Service& service, const Tenant& tenant, std::string_view urgent_route,
                         std::string_view sandbox, http::Handler handler) {
  // The client is evidently still there, so its lease must not end for want of a thread.
  const auto note_refusal = [&] { service.fleet().note_refusal(tenant, sandbox); };
  CallLimits& limits = service.limits();
  CallLimits::Permit permit;
  try {
    permit = urgent_route.empty() ? limits.admit(tenant, "calls")
                                  : limits.try_admit_urgent(tenant, urgent_route);
  } catch (const Error&) {
    note_refusal();
    throw;
  }
  if (!permit) {
    note_refusal();
    return {http::Verdict::AskAgain(), tenant.name,
            kUrgentRetryDelay + limits.delay_refusal(tenant.name)};
  }
  return {[permit, handler = std::move(handler)](http::Exchange& exchange) { handler(exchange); },
          tenant.name};
}

void delay_failure(Call& call, const Error& error) {
  if (!is_guests_answer(error.code()) && !call.stop_token().stop_requested()) {
    HostClock::real().sleep_for(call.service().limits().delay_refusal(call.tenant().name),
                                call.stop_token());
  }
}

http::Verdict preflight(const http::Request& request) {
  const std::string headers(request.headers.find("Access-Control-Request-Headers").value_or("*"));
  return {http::Reply{{204,
                       {{"Access-Control-Allow-Methods", "GET, POST, PUT, PATCH, DELETE"},
                        {"Access-Control-Allow-Headers", headers},
                        {"Access-Control-Max-Age", "600"}}}}};
}

}  // namespace hutch::api
