#include "api/call.h"
#include "api/routes.h"
#include "base/timestamp.h"
#include "service/fleet/keys.h"

namespace hutch::api {

namespace {

Json key_json(const KeyInfo& key) {
  return Json::Object{
      {"id", key.id}, {"owner", key.tenant.name}, {"createdAt", format_time(key.created)}};
}

// An administrator's key must be asked for explicitly. A caller that passes on its users' names as
// tenants must not get one for a user who is named "admin".
Tenant read_tenant(const Input& input) {
  if (input.flag("administrator").value_or(false)) {
    if (input.has("owner")) {
      input.refuse("owner", "cannot go with 'administrator'");
    }
    return Tenant::administrator();
  }
  Tenant tenant{input.required_text("owner")};
  if (tenant.is_administrator()) {
    input.refuse("owner", "cannot be \"admin\": choose another, or ask for an administrator's key");
  }
  return tenant;
}

void create_key(Call& call) {
  const NewKey key = call.fleet().keys().create(read_tenant(call.body({"owner", "administrator"})));
  Json reply = key_json(key.info);
  reply.set("token", key.token);
  call.reply(reply, 201);
}

void list_keys(Call& call) {
  Json::Array keys;
  for (const KeyInfo& key : call.fleet().keys().list()) {
    keys.push_back(key_json(key));
  }
  call.reply(Json::Object{{"keys", std::move(keys)}});
}

void revoke_key(Call& call) {
  call.fleet().keys().revoke(call.parameter("key"));
  call.reply_empty();
}

}  // namespace

Routes key_routes() {
  return {
      {"POST", "/v1/keys", create_key, Access::kAdministrator},
      {"GET", "/v1/keys", list_keys, Access::kAdministrator},
      {"DELETE", "/v1/keys/{key}", revoke_key, Access::kAdministrator},
  };
}

}  // namespace hutch::api
