#include "api/call.h"
#include "api/routes.h"
#include "base/fail.h"
#include "base/timestamp.h"
#include "network/secrets/secret_store.h"

// Each owner has its own secrets. Not even the administrator lists another's.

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

// The parser's message would quote the body.
Input read_body(Call& call) {
  Json body;
  try {
    body = call.json();
  } catch (const Error& error) {
    fail(error.code(), R"(expected JSON such as {{"value": "...", "hosts": ["api.example.com"]}})");
  }
  return {std::move(body), {"value", "hosts"}};
}

void set(Call& call) {
  const Input input = read_body(call);
  call.reply(secret_json(call.fleet().home().secrets().set(call.owner().name, call.parameter("key"),
                                                           input.required_text("value"),
                                                           input.texts("hosts"))));
}

void list(Call& call) {
  Json::Array secrets;
  for (const network::SecretInfo& info : call.fleet().home().secrets().list(call.owner().name)) {
    secrets.push_back(secret_json(info));
  }
  call.reply(Json::Object{{"secrets", std::move(secrets)}});
}

void remove(Call& call) {
  call.fleet().home().secrets().remove(call.owner().name, call.parameter("key"));
  call.reply_empty();
}

}  // namespace

Routes secret_routes() {
  return {
      {"GET", "/v1/secrets", list},
      {"PUT", "/v1/secrets/{key}", set},
      {"DELETE", "/v1/secrets/{key}", remove},
  };
}

}  // namespace hutch::api
