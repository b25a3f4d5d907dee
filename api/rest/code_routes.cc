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

Json ask_interpreter(Call& call, std::string_view action, const Json& context = {}) {
  const Json request = Json::Object{{"action", action}, {"context", context}};
  return InterpreterCall(call.sandbox().processes(), InterpreterCall::new_id(), request,
                         call.stop_token())
      .next();
}

void list_contexts(Call& call) {
  call.reply(Json::Object{{"contexts", ask_interpreter(call, "list")["contexts"].items()}});
}

void interrupt_context(Call& call) {
  ask_interpreter(call, "interrupt", checked_context_name(call.parameter("context")));
  call.reply_empty();
}

void delete_context(Call& call) {
  ask_interpreter(call, "delete", checked_context_name(call.parameter("context")));
  call.reply_empty();
}

}  // namespace

Routes code_routes() {
  return {
      {"POST", "/v1/sandboxes/{id}/code", run_code},
      {"GET", "/v1/sandboxes/{id}/contexts", list_contexts},
      {"POST", "/v1/sandboxes/{id}/contexts/{context}/interrupt", interrupt_context},
      {"DELETE", "/v1/sandboxes/{id}/contexts/{context}", delete_context},
  };
}

}  // namespace hutch::api
