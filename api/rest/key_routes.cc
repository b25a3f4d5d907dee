#include "api/access.h"
#include "api/call.h"
#include "api/rest/key_json.h"
#include "api/routes.h"
#include "base/fail.h"
#include "service/fleet/events.h"
#include "service/fleet/keys.h"

namespace hutch::api {

namespace {

constexpr double kLongestKeyLife = 100 * 366 * 24 * 3600.0;

// An administrator's key must be asked for explicitly. A caller that passes on its users' names as
// tenants must not get one for a user who is named "admin".
std::optional<Tenant> read_tenant(const Call& call, const Input& input) {
  if (input.flag("administrator").value_or(false)) {
    if (input.has("owner")) {
      input.refuse("owner", "cannot go with 'administrator'");
    }
    return Tenant::administrator();
  }
  if (input.text("owner") == Tenant::kAdministrator) {
    input.refuse("owner", "cannot be \"admin\": choose another, or ask for an administrator's key");
  }
  if (input.has("owner") || (call.tenant().is_administrator() && !input.has("sandbox"))) {
    return Tenant{input.required_text("owner")};
  }
  return std::nullopt;
}

void record_key(const Call& call, EventType type, const KeyInfo& key) {
  call.fleet().events().record(
      type, {.tenant = key.tenant, .sandbox_id = key.limits.sandbox, .details = {{"key", key.id}}});
}

void create_key(Call& call) {
  const Input input =
      call.body({"owner", "administrator", "expiresInSeconds", "readOnly", "sandbox"});
  Tenant tenant = read_tenant(call, input).value_or(call.tenant());
  KeyLimits limits{.is_read_only = input.flag("readOnly").value_or(false)};
  const bool is_by_tenant = !call.tenant().is_administrator();
  if (is_by_tenant && (tenant != call.tenant() || !(limits.is_read_only || input.has("sandbox")))) {
    refuse_key(call.fleet(), call.key(),
               "a tenant can make only keys of its own that are read-only or for one sandbox; the "
               "administrator makes the others");
  }
  if (const std::optional<std::string> name = input.text("sandbox")) {
    const std::shared_ptr<ManagedSandbox> managed = call.fleet().find(tenant, *name);
    limits.sandbox = managed->id();
    tenant = managed->tenant();
  }
  if (const std::optional<double> seconds = input.number("expiresInSeconds", 1, kLongestKeyLife)) {
    limits.expires = std::chrono::floor<std::chrono::milliseconds>(
        std::chrono::system_clock::now() + std::chrono::duration<double>(*seconds));
  }
  const NewKey key = call.fleet().keys().create(
      tenant, limits, is_by_tenant ? std::optional(call.key().id) : std::nullopt);
  record_key(call, EventType::kCreated, key.info);
  Json reply = key_json(key.info);
  reply.set("token", key.token);
  call.reply(reply, 201);
}

void list_keys(Call& call) {
  Json::Array keys;
  for (const KeyInfo& key : call.fleet().keys().list(call.tenant())) {
    keys.push_back(key_json(key));
  }
  call.reply(Json::Object{{"keys", std::move(keys)}});
}

void revoke_key(Call& call) {
  record_key(call, EventType::kDeleted,
             call.fleet().keys().revoke(call.parameter("key"), call.tenant()));
  call.reply_empty();
}

}  // namespace

Routes key_routes() {
  return {
      {"POST", "/v1/keys", create_key},
      {"GET", "/v1/keys", list_keys},
      {"DELETE", "/v1/keys/{key}", revoke_key},
  };
}

}  // namespace hutch::api
