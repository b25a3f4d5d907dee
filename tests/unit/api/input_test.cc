#include "api/input.h"

#include <csignal>

#include "api/format.h"
#include "api/rest/process_json.h"
#include "api/router.h"
#include "base/timestamp.h"
#include "tests/unit/catch.h"

namespace hutch::api {
namespace {

Input body(std::string_view text) {
  return {Json::parse(text), {"x"}};
}

Command command(std::string_view text) {
  return read_command(Input(Json::parse(text), command_fields({})));
}

TEST_CASE("a field that is unknown, repeated or mistyped is refused by name") {
  CHECK_THROWS_WITH(body(R"({"y": 1})"), "'y' is not a known field; expected x");
  CHECK_THROWS_WITH(body(R"({"x": 1, "x": 2})"), "'x' is given twice");
  CHECK_THROWS_WITH(body("[]"), "expected a JSON object, not a list");
  CHECK_THROWS_WITH(body(R"({"x": 1})").text("x"), "'x' must be a string, not a number");
  CHECK_THROWS_WITH(body(R"({"x": "true"})").flag("x"), "'x' must be true or false, not a string");
  CHECK_THROWS_WITH(body(R"({"x": ["a", 2]})").texts("x"), "'x[1]' must be a string, not a number");
  CHECK_THROWS_WITH(body(R"({"x": {"a": []}})").text_map("x"),
                    "'x.a' must be a string, not a list");
  CHECK_THROWS_WITH(body(R"({"x": [{"b": 1}]})").objects("x", {"a"}),
                    "'x[0].b' is not a known field; expected a");
  CHECK_THROWS_WITH(body(R"({"x": null})").required_text("x"), "'x' is required");
}

TEST_CASE("a NUL is data in content, and refused in text") {
  CHECK(body(R"({"x": "a\u0000"})").content("x") == std::string("a\0", 2));
  CHECK_THROWS_WITH(body(R"({"x": "a\u0000"})").text("x"), "'x' must not contain a NUL character");
}

TEST_CASE("numbers keep to their range") {
  CHECK(body(R"({"x": 2.0})").integer("x", 1, 16) == 2);
  for (const char* text :
       {R"({"x": 0})", R"({"x": 1.5})", R"({"x": 1e300})", R"({"x": 18446744073709551615})"}) {
    CHECK_THROWS_WITH(body(text).integer("x", 1, 16), "'x' must be a whole number from 1 to 16");
  }
  CHECK(body(R"({"x": 0.00001})").seconds("x") == std::chrono::milliseconds(1));
  CHECK_THROWS_AS(body(R"({"x": -1})").seconds("x"), Error);
}

TEST_CASE("a size is a number or has a unit") {
  CHECK(body(R"({"x": 4096})").size("x") == 4096);
  CHECK(body(R"({"x": "4GiB"})").size("x") == 4 * kGiB);
  CHECK(body(R"({"x": "512 m"})").size("x") == 512 * kMiB);
  CHECK(mentions(error_of([] { body(R"({"x": "lots"})").size("x"); }), "'x'"));
}

TEST_CASE("a query's values are text") {
  const Input query(
      http::Query{{"n", "7"}, {"f", "True"}, {"t", "7"}, {"many", "a"}, {"many", "b"}},
      {"n", "f", "t", "many"});
  CHECK(query.integer("n", 0, 9) == 7);
  CHECK(query.flag("f") == true);
  CHECK(query.text("t") == "7");
  CHECK(query.texts("t") == std::vector<std::string>{"7"});
  CHECK(query.texts("many") == std::vector<std::string>{"a", "b"});
  CHECK_THROWS_WITH(query.text("many"), "'many' must be a string, given once");
}

TEST_CASE("a command is a line or a list") {
  const Command read = command(
      R"({"argv": ["a", ""], "env": {"K": "a=b"}, "timeoutSeconds": 1.5, "pty": {"rows": 9}})");
  CHECK(read.argv == std::vector<std::string>{"a", ""});
  CHECK(read.environment == std::vector<std::string>{"K=a=b"});
  CHECK(read.timeout_ms == 1500);
  CHECK(read.terminal.value_or(TerminalSize()).rows == 9);
  for (const char* text : {"{}", R"({"argv": []})", R"({"command": "a", "argv": ["a"]})",
                           R"({"command": "a", "env": {"A=B": ""}})"}) {
    CHECK(error_of([&] { command(text); }).code() == ErrorCode::kInvalidArgument);
  }
}

TEST_CASE("a signal goes by name or number") {
  CHECK(read_signal(body(R"({"x": "SIGINT"})"), "x") == SIGINT);
  CHECK(read_signal(body(R"({"x": "kill"})"), "x") == SIGKILL);
  CHECK(read_signal(body(R"({"x": 1})"), "x") == SIGHUP);
  CHECK_THROWS_AS(read_signal(body(R"({"x": "SIGNAL"})"), "x"), Error);
}

TEST_CASE("long output is cut in the middle, between characters") {
  CHECK(output_text({"abcdef", 6}, 6) == "abcdef");
  CHECK(output_text({"abcdefg", 7}, 4) == "ab\n[... 3 of 7 bytes cut here ...]\nfg");
  CHECK(output_text({"headtail", 100}) == "head\n[... 92 of 100 bytes cut here ...]\ntail");
  const std::string text = "a😀é世界😀é世界😀z";
  for (size_t limit = 0; limit < text.size(); ++limit) {
    CHECK(http::is_utf8(output_text({text, text.size()}, limit)));
  }
}

TEST_CASE("any number from a guest makes a valid time") {
  CHECK(format_time(1'767'323'045'678) == "2026-01-02T03:04:05.678Z");
  CHECK(format_time(INT64_MIN) == "1970-01-01T00:00:00.000Z");
  CHECK(format_time(INT64_MAX) == "9999-12-31T23:59:59.999Z");
}

TEST_CASE("routes match whole segments") {
  const Routes routes{{"GET", "/a/{id}", nullptr}, {"PUT", "/a/{id}", nullptr}};
  const auto match = [&](std::string_view method, std::string_view path) {
    return match_route(routes, method, http::parse_target(path).segments);
  };
  CHECK(match("PUT", "/a/x%2Fy").parameters.at("id") == "x/y");
  CHECK(match("POST", "/a/x").methods == std::vector<std::string_view>{"GET", "PUT"});
  CHECK(match("GET", "/a/").route == nullptr);
  CHECK(match("GET", "/a/x/y").methods.empty());
}

}  // namespace
}  // namespace hutch::api
