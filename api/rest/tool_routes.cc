#include "api/call.h"
#include "api/routes.h"
#include "api/tools/tools.h"

namespace hutch::api {

namespace {

void list_tools(Call& call) {
  const Json::Array all = tool_definitions(ToolSet::kAll);
  call.reply(Json::Object{{"tools", tool_definitions(ToolSet::kDefault)},
                          {"moreTools", Json::Array(all.begin() + kDefaultTools, all.end())}});
}

void handle_run_tool(Call& call) {
  const Deadline answer_by =
      Clock::now() +
      call.query({"answerSeconds"}).seconds("answerSeconds").value_or(kLongestToolCall);
  Json arguments = call.json();
  call.keep_alive();
  call.reply(run_tool(call.service(), call.managed(), call.parameter("name"), std::move(arguments),
                      answer_by, call.stop_token()));
}

}  // namespace

Routes tool_routes() {
  return {
      {"GET", "/v1/tools", list_tools, Access::kScoped},
      {"POST", "/v1/sandboxes/{id}/tools/{name}", handle_run_tool},
  };
}

}  // namespace hutch::api
