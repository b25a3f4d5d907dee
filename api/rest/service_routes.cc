#include "api/call.h"
#include "api/openapi.h"
#include "api/routes.h"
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
  call.reply(Json::Object{{"version", HUTCH_VERSION},
                          {"host", options.host_kind},
                          {"singleSandbox", options.single_sandbox},
                          {"owner", call.tenant().name},
                          {"spares", call.fleet().spare_count()},
                          {"preparing", templates_being_made(home, scope)},
                          {"images", image_names(home, scope)}});
}

http::Reply get_open_api() {
  return {{200, {{"Content-Type", "application/yaml"}}}, std::string(kOpenApiDocument)};
}

void shut_down(Call& call) {
  call.service().close(Fleet::ShutdownMode::kPauseSandboxes);
  call.reply_empty();
}

}  // namespace

Routes service_routes() {
  return {
      {.method = "GET", .pattern = "/healthz", .reply = get_health},
      {"GET", "/v1/info", get_info},
      {.method = "GET", .pattern = "/v1/openapi.yaml", .reply = get_open_api},
      {"POST", "/v1/shutdown", shut_down, Access::kAdministrator, kUrgent},
  };
}

}  // namespace hutch::api
