#include "http/json.h"

#include <random>

#include "tests/unit/catch.h"

namespace hutch::http {
namespace {

TEST_CASE("JSON is written back as it was read") {
  const std::string text = R"({"z":[1,-2,0.5,true,null,{},[]],"a":{"b":"é\u0000\n"},"":[[1]]})";
  CHECK(Json::parse(text).dump() == text);
  CHECK(Json::parse("\xef\xbb\xbf {\r\n\"a\": 1}\r\n")["a"].integer() == 1);
  CHECK(Json::parse("18446744073709551615").number() > 0);
}

TEST_CASE("broken JSON is refused with its place, and without its content") {
  const Error error = error_of([] { Json::parse("{\"a\": 1,\n\"key\": \"secret"); });
  CHECK(error.code() == ErrorCode::kInvalidArgument);
  CHECK(mentions(error, "line 2"));
  CHECK_FALSE(mentions(error, "secret"));
  for (const char* text : {"", "{} {}", "[1,]", "\"\xff\"", "\"\\ud800\"", "1e999", "NaN"}) {
    CHECK(error_of([&] { Json::parse(text); }).code() == ErrorCode::kInvalidArgument);
  }
}

TEST_CASE("depth and the number of values are bounded") {
  CHECK_NOTHROW(Json::parse(std::string(64, '[') + std::string(64, ']')));
  CHECK(mentions(error_of([] { Json::parse(std::string(1'000'000, '[')); }), "64 levels"));
  CHECK(mentions(error_of([] { Json::parse("[1,2,3]", {.values = 3}); }), "3 values"));
}

TEST_CASE("only text that is not UTF-8 is altered") {
  CHECK(is_utf8("世界"));
  CHECK_FALSE(is_utf8("\xe4\xb8"));
  CHECK(Json("a\xffz").dump() == "\"a\uFFFDz\"");
}

TEST_CASE("base64 carries any bytes, and refuses what it cannot decode whole") {
  std::mt19937 random(1);
  std::string bytes;
  for (int size = 0; size < 200; ++size) {
    REQUIRE(from_base64(to_base64(bytes)) == bytes);
    bytes += static_cast<char>(random());
  }
  CHECK(from_base64("aGVs\r\nbG8=\n") == "hello");
  for (const char* text : {"aGVsbG8", "aGVs-G8=", "a!==", "aA==aA=="}) {
    CAPTURE(text);
    CHECK_THROWS_AS(from_base64(text), Error);
  }
}

}  // namespace
}  // namespace hutch::http
