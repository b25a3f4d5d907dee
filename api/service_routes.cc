#include "api/call.h"
#include "api/openapi.h"
#include "api/routes.h"

namespace hutch::api {

namespace {

void health(Call& call) {
  call.reply(Json::Object{{"status", "ok"}});
}

void info(Call& call) {
  const ServiceOptions& options = call.service().options();
  call.reply(Json::Object{{"version", HUTCH_VERSION},
                          {"host", options.host_kind},
                          {"singleSandbox", options.single_sandbox},
                          {"owner", call.owner().name},
                          {"spares", call.fleet().spare_count()},
                          {"images", call.fleet().home().options().assets.image_names()}});
}

void openapi(Call& call) {
  call.exchange().respond({200, {{"Content-Type", "application/yaml"}}}, kOpenApiDocument);
}

void shutdown(Call& call) {
  call.service().close(Fleet::Parting::kPauseSandboxes);
  call.reply_empty();
}

}  // namespace

Routes service_routes() {
  return {
      {"GET", "/healthz", health, Access::kAnyone},
      {"GET", "/v1/info", info},
      {"GET", "/v1/openapi.yaml", openapi, Access::kAnyone},
      {"POST", "/v1/shutdown", shutdown, Access::kAdministrator},
  };
}

}  // namespace hutch::api
