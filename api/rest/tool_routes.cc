#include "api/call.h"
#include "api/routes.h"
#include "api/tools/tools.h"

namespace hutch::api {

namespace {

void list_tools(Call& call) {
  call.reply(Json::Object{{"tools", tool_definitions()}});
}

void handle_run_tool(Call& call) {
  Json arguments = call.json();
  call.keep_alive();
  call.reply(
      run_tool(call.managed(), call.parameter("name"), std::move(arguments), call.stop_token()));
}

}  // namespace

Routes tool_routes() {
  return {
      {"GET", "/v1/tools", list_tools},
      {"POST", "/v1/sandboxes/{id}/tools/{name}", handle_run_tool},
  };
}

}  // namespace hutch::api
