#include "api/e2b/gate.h"

#include "api/access.h"
#include "api/e2b/call.h"
#include "api/e2b/envelopes.h"
#include "api/e2b/errors.h"
#include "api/e2b/front_end.h"
#include "api/e2b/ports.h"
#include "api/e2b/signed_urls.h"
#include "api/gate.h"
#include "base/fail.h"
#include "base/text.h"

namespace hutch::api::e2b {
namespace {

// Where E2B's own daemons listen in a guest.
constexpr uint16_t kEnvdPort = 49983;
constexpr uint16_t kInterpreterPort = 49999;

Routes all_of(std::initializer_list<Routes> tables) {
  Routes all;
  for (const Routes& table : tables) {
    all.insert(all.end(), table.begin(), table.end());
  }
  return all;
}

// Some SDKs take only a key that begins with "e2b_", so that may stand for "hutch_".
KeyInfo key_of(const Fleet& fleet, const http::Request& request) {
  constexpr std::string_view kPrefix = "e2b_";
  const std::string_view given = trim(request.headers.find("X-API-Key").value_or(""));
  if (given.empty()) {
    fail(ErrorCode::kUnauthorized, "there is no API key: set E2B_API_KEY, as 'hutch e2b env' does");
  }
  KeyInfo key;
  try {
    key = fleet.keys().authenticate(given.starts_with(kPrefix)
                                        ? fmt::format("hutch_{}", given.substr(kPrefix.size()))
                                        : std::string(given));
  } catch (const Error&) {
    fail(
        ErrorCode::kUnauthorized,
        "the API key is not one of Hutch's, or was revoked, or has expired: 'hutch e2b env' prints "
        "one");
  }
  // Even a GET gives out a token for all that is inside a sandbox.
  if (key.limits.is_narrow()) {
    refuse_key(fleet, key, "E2B's API takes no key that is read-only or for one sandbox");
  }
  return key;
}

[[noreturn]] void fail_unrouted(const http::Request& request) {
  const std::string path =
      request.target.substr(0, std::min<size_t>(request.target.find('?'), 200));
  const char* const remedy = path.starts_with("/volume")   ? ": use 'hutch volume'"
                             : path.starts_with("/secret") ? ": use 'hutch secret'"
                                                           : "";
  fail(ErrorCode::kUnsupported, "Hutch does not serve {} {}{}", escape(request.method), quote(path),
       remedy);
}

http::Reply refusal_inside(Call& call, const Route& route, const Error& error) {
  if (call.has_lost_sandbox(error)) {
    return sandbox_is_gone();
  }
  if (call.header("Content-Type").starts_with("application/connect+")) {
    return {{200, {{"Content-Type", "application/connect+json"}}},
            last_envelope(connect_error_json(error))};
  }
  // Only a Connect method has a dot in its path.
  return route.pattern.find('.') != std::string_view::npos ? connect_error(error)
                                                           : plain_error(error);
}

}  // namespace

Gate::Gate(Service& service, FrontEnd& front_end)
    : service_(service),
      front_end_(front_end),
      control_routes_(
          all_of({sandbox_routes(), lifecycle_routes(), build_routes(), template_routes()})),
      upload_routes_(upload_routes()),
      inside_routes_(
          all_of({process_routes(), filesystem_routes(), file_routes(), code_routes()})) {}

// No call is authorized by a cookie or by its address, so a page of any origin may make one.
http::Verdict Gate::operator()(const http::Request& request) const {
  http::Verdict verdict;
  try {
    if (!front_end_.is_on()) {
      fail(ErrorCode::kPermissionDenied, "the E2B front end is off: 'hutch e2b env' turns it on");
    }
    const auto [sandbox_id, port] = destination_of(request);
    if (port && port != kEnvdPort && port != kInterpreterPort) {
      return admit_visitor(service_, front_end_.options().site, sandbox_id, *port);
    }
    verdict = request.method == "OPTIONS" ? preflight(request) : route(request, sandbox_id);
  } catch (const Error& error) {
    verdict = {.action = plain_error(error), .delay = service_.limits().delay_refusal({})};
  }
  if (request.headers.find("Origin")) {
    verdict.headers = {{"Access-Control-Allow-Origin", "*"},
                       {"Access-Control-Expose-Headers", "*"}};
  }
  return verdict;
}

// The host name comes first, so that a guest's page can reach only its own port as its own origin.
Gate::Destination Gate::destination_of(const http::Request& request) const {
  const std::string label =
      front_end_.options().site.label_in(request.headers.find("Host").value_or(""));
  const size_t dash = label.find('-');
  if (const auto port = parse_integer<uint16_t>(label.substr(0, dash));
      port && dash != label.npos) {
    return {label.substr(dash + 1), port};
  }
  return {std::string(request.headers.find("E2b-Sandbox-Id").value_or("")),
          parse_integer<uint16_t>(request.headers.find("E2b-Sandbox-Port").value_or(""))};
}

http::Verdict Gate::route(const http::Request& request, const std::string& sandbox_id) const {
  const Keys& keys = service_.fleet().keys();
  const http::Target target = http::parse_target(request.target);
  const auto find_in = [&](const Routes& routes) {
    auto match = match_route(routes, request.method, target.segments);
    return Routed{match.route, std::move(match.parameters), target.query};
  };
  if (Routed routed = find_in(inside_routes_); routed.route != nullptr) {
    routed.is_inside = true;
    return enter_sandbox(request, sandbox_id, std::move(routed));
  }
  if (Routed routed = find_in(control_routes_); routed.route != nullptr) {
    return admit(key_of(service_.fleet(), request), std::move(routed));
  }
  Routed routed = find_in(upload_routes_);
  if (routed.route == nullptr) {
    fail_unrouted(request);
  }
  const std::optional<Bearer> bearer =
      read_token(keys, Purpose::kUpload, routed.parameters["token"]);
  if (!bearer) {
    fail(ErrorCode::kUnauthorized, "this is not the address of an upload");
  }
  routed.parameters["upload"] = bearer->subject;
  return admit(bearer->key, std::move(routed));
}

http::Verdict Gate::enter_sandbox(const http::Request& request, const std::string& sandbox_id,
                                  Routed routed) const {
  const Keys& keys = service_.fleet().keys();
  const auto token = [&](const char* name) { return request.headers.find(name).value_or(""); };
  if (routed.route->pattern == "/files" && token("X-Access-Token").empty() &&
      Input(routed.query, any_fields()).has("signature")) {
    return {[=, this, permit = service_.limits().admit({}, "signed URLs")](
                http::Exchange& exchange) { serve_signed(exchange, sandbox_id, routed); }};
  }
  std::optional<Bearer> bearer = read_token(keys, Purpose::kAccess, token("X-Access-Token"));
  if (!bearer && routed.route->pattern.starts_with("/contexts")) {
    bearer = read_token(keys, Purpose::kTraffic, token(kTrafficTokenHeader));
  }
  if (!bearer || (!sandbox_id.empty() && bearer->subject != sandbox_id)) {
    fail(ErrorCode::kUnauthorized,
         "the access token is missing, is another sandbox's, or is that of a revoked API key");
  }
  routed.parameters["id"] = bearer->subject;
  return admit(bearer->key, std::move(routed));
}

http::Verdict Gate::admit(const KeyInfo& key, Routed routed) const {
  const Route& route = *routed.route;
  return admit_call(service_, key.tenant, route.is_urgent ? route.pattern : "",
                    routed.parameters.contains("id") ? routed.parameters["id"] : "",
                    [=, this](http::Exchange& exchange) { serve(exchange, key, routed); });
}

void Gate::serve_signed(http::Exchange& exchange, const std::string& sandbox_id,
                        Routed routed) const {
  const FileSignature signature =
      read_signature({routed.query, any_fields()}, exchange.request().method == "POST");
  const Bearer signer = [&] {
    const FairSemaphore::Turn turn = front_end_.searches().wait("", exchange.stop_token());
    return find_signer(service_.fleet(), signature, sandbox_id);
  }();
  const CallLimits::Permit permit = service_.limits().admit(signer.key.tenant, "signed URLs");
  routed.parameters["id"] = signer.subject;
  serve(exchange, signer.key, routed);
}

void Gate::serve(http::Exchange& exchange, const KeyInfo& key, const Routed& routed) const {
  Call call(service_, front_end_, exchange, key, routed.parameters, routed.query);
  try {
    if (routed.is_inside && !call.find_sandbox().is_reachable()) {
      fail(ErrorCode::kSandboxNotFound, "the sandbox is paused");
    }
    routed.route->handle(call);
  } catch (const Error& error) {
    delay_failure(call, error);
    if (!routed.is_inside || exchange.answer_started()) {
      throw;
    }
    const auto [head, body] = refusal_inside(call, *routed.route, service_.to_client_error(error));
    exchange.respond(head, body);
  }
}

}  // namespace hutch::api::e2b
