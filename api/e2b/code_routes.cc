#include <algorithm>

#include "api/code/interpreter.h"
#include "api/e2b/call.h"
#include "api/e2b/code_events.h"
#include "api/e2b/routes.h"
#include "api/rest/process_json.h"
#include "base/fail.h"
#include "base/random.h"
#include "base/text.h"

// E2B's code interpreter, on Hutch's. Each language's default context has that language's name.

namespace hutch::api::e2b {
namespace {

constexpr const char* kHomeFolder = "/home/user";

bool is_default_context(std::string_view id) {
  return std::ranges::count(code_languages(), id) > 0;
}

std::string read_language(const Input& input) {
  const std::string_view name =
      input.choice("language", {"python", "javascript", "js", "typescript", "ts", "bash"})
          .value_or("python");
  return std::string(is_default_context(name) ? name : "javascript");
}

Json ask(Call& call, const Json& request) {
  return ask_interpreter(call.sandbox().processes(), request, call.stop_token());
}

Json::Array started_contexts(Call& call) {
  return ask(call, Json::Object{{"action", "list"}})["contexts"].items();
}

Json read_cell(Call& call) {
  const Input input = call.any_body();
  auto variables = read_environment(input, "env_vars");
  variables.merge(call.view().variables());
  variables["HUTCH_TABLE_ROWS"] = std::to_string(INT32_MAX);
  const std::string id =
      checked_context_name(input.text("context_id").value_or(read_language(input)));
  Json request = Json::Object{{"action", "run"},
                              {"code", input.content("code").value_or("")},
                              {"context", id},
                              {"env", variables}};
  const auto name_of = [](const Json& context) { return context["name"].text(); };
  if (is_default_context(id)) {
    request.set("language", id);
    request.set("cwd", kHomeFolder);
  } else if (std::ranges::count(started_contexts(call), id, name_of) == 0) {
    fail(ErrorCode::kNotFound, "context {} not found", quote(id));
  }
  return request;
}

void execute(Call& call) {
  const Json request = read_cell(call);
  InterpreterCall cell(call.sandbox().processes(), InterpreterCall::new_id(), request,
                       call.stop_token());
  record_code(call.managed(), request);
  http::Exchange& exchange = call.exchange();
  const auto send = [&](const Json& event) {
    const auto now = std::chrono::system_clock::now().time_since_epoch();
    exchange.write(execute_lines(event, now / std::chrono::nanoseconds(1)));
    return event["type"].text() != "end";
  };
  exchange.set_timeout(http::kForever);
  call.begin("application/x-ndjson");
  exchange.keep_alive("{\"type\":\"keepalive\"}\n");
  try {
    while (send(cell.next())) {
    }
  } catch (const Error& error) {
    if (call.has_lost_sandbox(error)) {
      throw;
    }
    const Json::Object exception{
        {"name", "InterpreterError"}, {"message", error.what()}, {"traceback", ""}};
    send(Json::Object{{"type", "exception"}, {"exception", exception}});
  }
  exchange.finish();
}

Json context_json(const Json& id, const Json& language, const Json& cwd) {
  return Json::Object{
      {"id", id}, {"language", language}, {"cwd", cwd.is_null() ? kHomeFolder : cwd}};
}

void create_context(Call& call) {
  const Input input = call.any_body();
  const std::string id = random_id();
  const std::string language = read_language(input);
  const std::string cwd = Path(kHomeFolder) / input.text("cwd").value_or(kHomeFolder);
  ask(call,
      Json::Object{{"action", "create"}, {"context", id}, {"language", language}, {"cwd", cwd}});
  call.reply(context_json(id, language, cwd));
}

void list_contexts(Call& call) {
  Json::Array contexts;
  for (const std::string_view language : code_languages()) {
    contexts.push_back(context_json(language, language, {}));
  }
  for (const Json& context : started_contexts(call)) {
    if (!is_default_context(context["name"].text())) {
      contexts.push_back(context_json(context["name"], context["language"], context["cwd"]));
    }
  }
  call.reply(contexts);
}

void change_context(Call& call, const char* action) {
  const std::string id = checked_context_name(call.parameter("context"));
  try {
    ask(call, Json::Object{{"action", action}, {"context", id}});
  } catch (const Error& error) {
    // A default context starts at its first use.
    if (error.code() != ErrorCode::kNotFound || !is_default_context(id)) {
      throw;
    }
  }
  call.reply_empty(200);
}

void restart_context(Call& call) {
  change_context(call, "restart");
}

void delete_context(Call& call) {
  change_context(call, "delete");
}

}  // namespace

Routes code_routes() {
  return {
      {"POST", "/execute", execute},
      {"POST", "/contexts", create_context},
      {"GET", "/contexts", list_contexts},
      {"POST", "/contexts/{context}/restart", restart_context},
      {"DELETE", "/contexts/{context}", delete_context},
  };
}

}  // namespace hutch::api::e2b
