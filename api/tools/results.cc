#include "api/tools/results.h"

namespace hutch::api {

Json text_block(std::string_view text) {
  return Json::Object{{"type", "text"}, {"text", text}};
}

Json result_of(Json::Array blocks) {
  return Json::Object{{"content", std::move(blocks)}, {"isError", false}};
}

Json text_result(std::string_view text) {
  return result_of({text_block(text)});
}

Json structured_result(Json outcome) {
  Json result = text_result(outcome.dump());
  result.set("structuredContent", std::move(outcome));
  return result;
}

Json tool_error(std::string_view message) {
  Json result = text_result(message);
  result.set("isError", true);
  return result;
}

// The note goes in the structured content if there is any, because some clients show a model only
// that and others only the text blocks.
void add_note(Json& result, const std::string& note) {
  Json outcome = result["structuredContent"];
  if (outcome.is_null()) {
    Json::Array blocks = result["content"].items();
    blocks.push_back(text_block("\n[" + note + "]"));
    result.set("content", std::move(blocks));
    return;
  }
  outcome.set("note", outcome["note"].is_null() ? note : outcome["note"].text() + " " + note);
  result = structured_result(std::move(outcome));
}

}  // namespace hutch::api
