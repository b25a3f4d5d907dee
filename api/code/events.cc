#include "api/code/events.h"

#include <algorithm>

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
  for (const char* format : {"text", "html", "markdown", "svg", "png", "jpeg"}) {
    if (!event[format].is_null()) {
      result.set(format, event[format].text());
    }
  }
  if (!event["json"].is_null()) {
    result.set("json", event["json"]);
  }
  if (!event["table"].is_null()) {
    result.set("table", table_of(event["table"]));
  }
  return Json::Object{{"type", "result"}, {"result", std::move(result)}};
}

Json end_event(const Json& event) {
  if (event["contexts"].is_null()) {
    return Json::Object{{"type", "end"}, {"timedOut", event["timedOut"].flag()}};
  }
  Json::Array contexts;
  for (const Json& context : event["contexts"].items()) {
    contexts.emplace_back(Json::Object{{"name", context["name"].text()},
                                       {"language", context["language"].text()},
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
  static const FieldNames kFields{"code", "language", "context", "timeoutSeconds"};
  return kFields;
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
  std::optional<std::string_view> language = input.choice("language", {"python", "javascript"});
  const std::string context = checked_context_name(
      input.text("context").value_or(std::string(language.value_or("python"))));
  if (!language && context == "javascript") {
    language = "javascript";
  }
  Json request = Json::Object{
      {"action", "run"}, {"code", *code}, {"language", language}, {"context", context}};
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
