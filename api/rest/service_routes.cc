#include "api/call.h"
#include "api/openapi.h"
#include "api/routes.h"
#include "sandbox/home_impl.h"
#include "sandbox/lifecycle/templates.h"

namespace hutch::api {

namespace {

void get_health(Call& call) {
  call.reply(Json::Object{{"status", "ok"}});
}

Json::Array templates_being_made(const Home& home) {
  Json::Array list;
  for (const auto& [shape, step] : home.impl().templates().progress().entries()) {
    list.push_back(Json::Object{
        {"image", shape.image}, {"cpus", shape.cpus}, {"memory", shape.memory}, {"step", step}});
  }
  return list;
}

void get_info(Call& call) {
  const ServiceOptions& options = call.service().options();
  call.reply(Json::Object{{"version", HUTCH_VERSION},
                          {"host", options.host_kind},
                          {"singleSandbox", options.single_sandbox},
                          {"owner", call.tenant().name},
                          {"spares", call.fleet().spare_count()},
                          {"preparing", templates_being_made(call.fleet().home())},
                          {"images", call.fleet().home().options().assets.image_names()}});
}

void get_open_api(Call& call) {
  call.exchange().respond({200, {{"Content-Type", "application/yaml"}}}, kOpenApiDocument);
}

void shut_down(Call& call) {
  call.service().close(Fleet::ShutdownMode::kPauseSandboxes);
  call.reply_empty();
}

}  // namespace

Routes service_routes() {
  return {
      {"GET", "/healthz", get_health, Access::kAnyone},
      {"GET", "/v1/info", get_info},
      {"GET", "/v1/openapi.yaml", get_open_api, Access::kAnyone},
      {"POST", "/v1/shutdown", shut_down, Access::kAdministrator},
  };
}

}  // namespace hutch::api
