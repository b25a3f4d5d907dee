#include "api/code/events.h"

#include <algorithm>

#include "api/rest/process_json.h"
#include "base/fail.h"
#include "base/text.h"

namespace hutch::api {
namespace {

constexpr http::JsonLimits kEventLimits{.depth = 64, .values = 500'000};

Json table_of(const Json& table) {
  std::vector<std::string> columns;
  for (const Json& column : table["columns"].items()) {
    columns.push_back(column.text());
  }
  Json::Array rows;
  for (const Json& row : table["rows"].items()) {
    rows.emplace_back(row.items());
  }
  return Json::Object{{"columns", columns},
                      {"index", table["index"].items()},
                      {"rows", std::move(rows)},
                      {"totalRows", table["totalRows"].integer()}};
}

Json result_event(const Json& event) {
  Json result = Json::Object{{"isLastValue", event["isLastValue"].flag()}};
  for (const char* format :
       {"text", "html", "markdown", "latex", "javascript", "svg", "png", "jpeg", "pdf"}) {
    if (!event[format].is_null()) {
      result.set(format, event[format].text());
    }
  }
  for (const char* format : {"json", "chart"}) {
    if (!event[format].is_null()) {
      result.set(format, event[format]);
    }
  }
  if (!event["table"].is_null()) {
    result.set("table", table_of(event["table"]));
  }
  return Json::Object{{"type", "result"}, {"result", std::move(result)}};
}

Json end_event(const Json& event) {
  if (event["contexts"].is_null()) {
    const Json& count = event["executionCount"];
    return Json::Object{{"type", "end"},
                        {"timedOut", event["timedOut"].flag()},
                        {"executionCount", count.is_null() ? count : count.integer()}};
  }
  Json::Array contexts;
  for (const Json& context : event["contexts"].items()) {
    const Json& cwd = context["cwd"];
    contexts.emplace_back(Json::Object{{"name", context["name"].text()},
                                       {"language", context["language"].text()},
                                       {"cwd", cwd.is_null() ? cwd : cwd.text()},
                                       {"busy", context["busy"].flag()}});
  }
  return Json::Object{{"type", "end"}, {"contexts", std::move(contexts)}};
}

Json sound_event(const Json& event) {
  const std::string& type = event["type"].text();
  if (type == "result") {
    return result_event(event);
  }
  if (type == "end") {
    return end_event(event);
  }
  if (type == "exception") {
    const Json exception = Json::Object{{"name", event["name"].text()},
                                        {"message", event["message"].text()},
                                        {"traceback", event["traceback"].text()}};
    return Json::Object{{"type", type}, {"exception", exception}};
  }
  if (type == "refusal") {
    return Json::Object{
        {"type", type}, {"code", event["code"].text()}, {"message", event["message"].text()}};
  }
  return Json::Object{{"type", type == "stdout" ? "stdout" : "stderr"},
                      {"text", event["text"].text()}};
}

[[noreturn]] void throw_refusal(const Json& refusal) {
  using enum ErrorCode;
  const ErrorCode code = parse_error_code(refusal["code"].text()).value_or(kConflict);
  const bool is_expected = code == kNotFound || code == kInvalidArgument || code == kLimitExceeded;
  throw Error(is_expected ? code : kConflict, escape(refusal["message"].text().substr(0, 2000)));
}

}  // namespace

const FieldNames& code_fields() {
  static const FieldNames kFields{"code", "language", "context", "cwd", "env", "timeoutSeconds"};
  return kFields;
}

const FieldNames& code_languages() {
  static const FieldNames kLanguages{"python", "javascript", "bash"};
  return kLanguages;
}

std::optional<std::string> read_context_folder(const Input& input) {
  std::optional<std::string> folder = input.text("cwd");
  if (folder && !folder->starts_with('/')) {
    input.refuse("cwd", "must be an absolute path");
  }
  return folder;
}

std::string checked_context_name(std::string_view name) {
  if (name.empty() || name.size() > 64 || !http::is_utf8(name)) {
    fail(ErrorCode::kInvalidArgument, "a context's name is text of 1 to 64 bytes");
  }
  return std::string(name);
}

Json read_code_request(const Input& input) {
  const std::optional<std::string> code = input.content("code");
  if (!code) {
    input.refuse("code", "is required");
  }
  std::optional<std::string_view> language = input.choice("language", code_languages());
  const std::string context = checked_context_name(
      input.text("context").value_or(std::string(language.value_or("python"))));
  if (!language && std::ranges::count(code_languages(), context) > 0) {
    language = context;
  }
  Json request = Json::Object{{"action", "run"},
                              {"code", *code},
                              {"language", language},
                              {"context", context},
                              {"cwd", read_context_folder(input)},
                              {"env", read_environment(input, "env")}};
  if (const auto timeout = input.seconds("timeoutSeconds"); timeout && timeout->count() > 0) {
    request.set("timeoutSeconds", std::chrono::duration<double>(*timeout).count());
  }
  return request;
}

Json read_code_event(std::string_view line) {
  Json event;
  try {
    event = sound_event(Json::parse(line, kEventLimits));
  } catch (const Error&) {
    // The code goes on, and its other output counts.
    return Json::Object{{"type", "stderr"},
                        {"text",
                         "[An output was dropped, since it is too large or is not valid. "
                         "Write it to a file instead.]\n"}};
  }
  if (event["type"].text() == "refusal") {
    throw_refusal(event);
  }
  return event;
}

}  // namespace hutch::api
