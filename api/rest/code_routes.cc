#include "api/call.h"
#include "api/code/interpreter.h"
#include "api/rest/event_stream.h"
#include "api/routes.h"

namespace hutch::api {

namespace {

void run_code(Call& call) {
  const Json request = read_code_request(call.body(code_fields()));
  InterpreterCall cell(call.sandbox().processes(), InterpreterCall::new_id(), request,
                       call.stop_token());
  record_code(call.managed(), request);
  stream_events(call, [&] {
    for (;;) {
      const Json event = cell.next();
      call.exchange().write(event.dump() + "\n");
      if (event["type"].text() == "end") {
        return;
      }
    }
  });
}

void list_contexts(Call& call) {
  const Json answer = ask_interpreter(call.sandbox().processes(), Json::Object{{"action", "list"}},
                                      call.stop_token());
  call.reply(Json::Object{{"contexts", answer["contexts"].items()}});
}

void change_context(Call& call, Json request) {
  request.set("context", checked_context_name(call.parameter("context")));
  ask_interpreter(call.sandbox().processes(), request, call.stop_token());
  call.reply_empty();
}

void create_context(Call& call) {
  const Input input = call.body({"language", "cwd"});
  change_context(call, Json::Object{{"action", "create"},
                                    {"language", input.choice("language", code_languages())},
                                    {"cwd", read_context_folder(input)}});
}

void interrupt_context(Call& call) {
  change_context(call, Json::Object{{"action", "interrupt"}});
}

void restart_context(Call& call) {
  change_context(call, Json::Object{{"action", "restart"}});
}

void delete_context(Call& call) {
  change_context(call, Json::Object{{"action", "delete"}});
}

}  // namespace

Routes code_routes() {
  return {
      {"POST", "/v1/sandboxes/{id}/code", run_code},
      {"GET", "/v1/sandboxes/{id}/contexts", list_contexts, Access::kWriter},
      {"POST", "/v1/sandboxes/{id}/contexts/{context}/interrupt", interrupt_context},
      {"POST", "/v1/sandboxes/{id}/contexts/{context}/restart", restart_context},
      {"PUT", "/v1/sandboxes/{id}/contexts/{context}", create_context},
      {"DELETE", "/v1/sandboxes/{id}/contexts/{context}", delete_context},
  };
}

}  // namespace hutch::api
