#include "api/access.h"

#include "base/format.h"
#include "hutch/error.h"
#include "service/fleet/events.h"

namespace hutch::api {
namespace {

std::optional<std::string> find_objection(const Fleet& fleet, const KeyInfo& key,
                                          const RouteMatch& match) {
  const Route& route = *match.route;
  if (route.access == Access::kSignIn) {
    return std::nullopt;
  }
  if (route.access == Access::kAdministrator && !key.tenant.is_administrator()) {
    return "only the administrator can do this, on the service's Unix socket or with a key from "
           "`hutch key create --admin`";
  }
  if (key.limits.is_read_only && (route.method != "GET" || route.access == Access::kWriter)) {
    return "this API key is read-only";
  }
  if (!key.limits.sandbox || route.access == Access::kScoped) {
    return std::nullopt;
  }
  const auto named = match.parameters.find("id");
  const auto managed =
      named == match.parameters.end() ? nullptr : fleet.try_find(key.tenant, named->second);
  // Its own sandbox may have stopped, or be on its way back after a restart.
  if (named == match.parameters.end() ||
      (managed ? managed->id() : named->second) != key.limits.sandbox) {
    return fmt::format("this API key is only for sandbox {}", *key.limits.sandbox);
  }
  if (route.access == Access::kTenant) {
    return "an API key for one sandbox cannot copy it, roll it back, or change its settings";
  }
  return std::nullopt;
}

}  // namespace

void check_access(const Fleet& fleet, const KeyInfo& key, const RouteMatch& match) {
  if (const std::optional<std::string> objection = find_objection(fleet, key, match)) {
    const std::string call = fmt::format("{} {}", match.route->method, match.route->pattern);
    refuse_key(fleet, key, *objection, {{"call", call}});
  }
}

void refuse_key(const Fleet& fleet, const KeyInfo& key, const std::string& reason,
                EventDetails details) {
  const Caller caller(key);
  const auto own = key.limits.sandbox ? fleet.try_find(key.tenant, *key.limits.sandbox) : nullptr;
  details.emplace("reason", reason);
  fleet.events().record(EventType::kRefused, {.tenant = key.tenant,
                                              .sandbox_id = key.limits.sandbox,
                                              .sandbox_name = own ? own->name() : std::nullopt,
                                              .details = std::move(details)});
  throw Error(ErrorCode::kPermissionDenied, reason);
}

}  // namespace hutch::api
