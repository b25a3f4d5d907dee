#include "api/call.h"
#include "api/routes.h"
#include "base/fail.h"
#include "base/text.h"
#include "base/timestamp.h"
#include "network/secrets/secret_store.h"

// Each tenant has its own secrets. Not even the administrator can list another tenant's.

namespace hutch::api {

namespace {

Json secret_json(const network::SecretInfo& info) {
  return Json::Object{
      {"key", info.key},
      {"hosts", info.hosts},
      {"placeholder", network::placeholder_of(info.key)},
      {"updatedAt", format_time(info.updated)},
  };
}

// Replaces the JSON parser's error message, which could quote the secret.
Input read_body(Call& call) {
  Json body;
  try {
    body = call.json();
  } catch (const Error& error) {
    fail(error.code(), R"(expected JSON such as {{"value": "...", "hosts": ["api.example.com"]}})");
  }
  return {std::move(body), {"value", "hosts"}};
}

void set_secret(Call& call) {
  const Input input = read_body(call);
  const network::SecretInfo info =
      call.fleet().home().secrets().set(call.tenant().name, call.parameter("key"),
                                        input.required_text("value"), input.texts("hosts"));
  call.record_event(EventType::kChanged, {{"secret", info.key}, {"hosts", join(info.hosts, ", ")}});
  call.reply(secret_json(info));
}

void list_secrets(Call& call) {
  Json::Array secrets;
  for (const network::SecretInfo& info : call.fleet().home().secrets().list(call.tenant().name)) {
    secrets.push_back(secret_json(info));
  }
  call.reply(Json::Object{{"secrets", std::move(secrets)}});
}

void delete_secret(Call& call) {
  call.fleet().home().secrets().remove(call.tenant().name, call.parameter("key"));
  call.record_event(EventType::kDeleted, {{"secret", call.parameter("key")}});
  call.reply_empty();
}

}  // namespace

Routes secret_routes() {
  return {
      {"GET", "/v1/secrets", list_secrets},
      {"PUT", "/v1/secrets/{key}", set_secret},
      {"DELETE", "/v1/secrets/{key}", delete_secret},
  };
}

}  // namespace hutch::api
