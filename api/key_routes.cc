#include "api/call.h"
#include "api/routes.h"
#include "base/timestamp.h"
#include "sandbox/fleet/keys.h"

namespace hutch::api {

namespace {

Json key_json(const KeyInfo& key) {
  return Json::Object{
      {"id", key.id}, {"owner", key.owner.name}, {"createdAt", format_time(key.created)}};
}

// A key that opens everything is asked for in so many words, and never by a name that happens to be
// the administrator's.
Owner read_owner(const Input& input) {
  if (input.flag("administrator").value_or(false)) {
    if (input.has("owner")) {
      input.refuse("owner", "cannot go with 'administrator'");
    }
    return Owner::administrator();
  }
  Owner owner{input.required_text("owner")};
  if (owner.is_administrator()) {
    input.refuse("owner", "cannot be \"admin\": choose another, or ask for an administrator's key");
  }
  return owner;
}

void create(Call& call) {
  const NewKey key = call.fleet().keys().create(read_owner(call.body({"owner", "administrator"})));
  Json reply = key_json(key.info);
  reply.set("token", key.token);
  call.reply(reply, 201);
}

void list(Call& call) {
  Json::Array keys;
  for (const KeyInfo& key : call.fleet().keys().list()) {
    keys.push_back(key_json(key));
  }
  call.reply(Json::Object{{"keys", std::move(keys)}});
}

void revoke(Call& call) {
  call.fleet().keys().revoke(call.parameter("key"));
  call.reply_empty();
}

}  // namespace

Routes key_routes() {
  return {
      {"POST", "/v1/keys", create, Access::kAdministrator},
      {"GET", "/v1/keys", list, Access::kAdministrator},
      {"DELETE", "/v1/keys/{key}", revoke, Access::kAdministrator},
  };
}

}  // namespace hutch::api
