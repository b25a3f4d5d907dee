#include "api/call.h"
#include "api/e2b/front_end.h"
#include "api/openapi.h"
#include "api/rest/key_json.h"
#include "api/routes.h"
#include "base/fail.h"
#include "sandbox/home_impl.h"
#include "sandbox/images.h"
#include "sandbox/lifecycle/templates.h"
#include "service/fleet/images.h"

namespace hutch::api {

namespace {

http::Reply get_health() {
  return {{200, {{"Content-Type", "application/json"}}},
          Json(Json::Object{{"status", "ok"}}).dump() + "\n"};
}

Json::Array templates_being_made(const Home& home, const std::string& scope) {
  Json::Array list;
  for (const auto& [shape, step] : home.impl().templates().progress().entries()) {
    if (has_image(home, scope, shape.image)) {
      list.push_back(Json::Object{
          {"image", shape.image}, {"cpus", shape.cpus}, {"memory", shape.memory}, {"step", step}});
    }
  }
  return list;
}

void get_info(Call& call) {
  const ServiceOptions& options = call.service().options();
  const Home& home = call.fleet().home();
  const std::string scope = image_scope_of(call.tenant());
  const auto of_tenant = [&](const Json& list) {
    return call.key().limits.sandbox ? Json(Json::Array()) : list;
  };
  call.reply(Json::Object{{"version", HUTCH_VERSION},
                          {"host", options.host_kind},
                          {"singleSandbox", options.single_sandbox},
                          {"owner", call.tenant().name},
                          {"key", call.key().id.empty() ? Json() : key_json(call.key())},
                          {"spares", call.fleet().spare_count()},
                          {"preparing", of_tenant(templates_being_made(home, scope))},
                          {"images", of_tenant(image_names(home, scope))}});
}

http::Reply get_open_api() {
  return {{200, {{"Content-Type", "application/yaml"}}}, std::string(kOpenApiDocument)};
}

void open_e2b(Call& call) {
  e2b::FrontEnd& front_end = call.service().e2b_front_end();
  if (!front_end.is_on() && !call.tenant().is_administrator()) {
    fail(ErrorCode::kPermissionDenied,
         "the E2B front end is off; the administrator can turn it on with --e2b-listen");
  }
  front_end.turn_on();
  const e2b::Options& options = front_end.options();
  call.reply(Json::Object{{"url", options.url}, {"domain", options.site.authority()}});
}

void shut_down(Call& call) {
  call.service().close(Fleet::ShutdownMode::kPauseSandboxes);
  call.reply_empty();
}

}  // namespace

Routes service_routes() {
  return {
      {.method = "GET", .pattern = "/healthz", .reply = get_health},
      {"GET", "/v1/info", get_info, Access::kScoped},
      {.method = "GET", .pattern = "/v1/openapi.yaml", .reply = get_open_api},
      {"POST", "/v1/e2b", open_e2b},
      {"POST", "/v1/shutdown", shut_down, Access::kAdministrator, kUrgent},
  };
}

}  // namespace hutch::api
