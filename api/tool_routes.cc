#include "api/call.h"
#include "api/routes.h"
#include "api/tools.h"

namespace hutch::api {

namespace {

void list(Call& call) {
  call.reply(Json::Object{{"tools", tool_definitions()}});
}

void run(Call& call) {
  Json arguments = call.json();
  call.reply(
      run_tool(call.member(), call.parameter("name"), std::move(arguments), call.stop_token()));
}

}  // namespace

Routes tool_routes() {
  return {
      {"GET", "/v1/tools", list},
      {"POST", "/v1/sandboxes/{id}/tools/{name}", run},
  };
}

}  // namespace hutch::api
