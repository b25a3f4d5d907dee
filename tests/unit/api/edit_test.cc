#include "api/tools/edit.h"

#include <random>

#include "base/format.h"
#include "tests/unit/catch.h"

namespace hutch::api {
namespace {

std::string edited(std::string_view file, std::string_view old_text, std::string_view new_text,
                   bool all = false) {
  return replace_text(file, old_text, new_text, all).file;
}

Error refusal_of(std::string_view file, std::string_view old_text, std::string_view new_text) {
  return error_of([&] { edited(file, old_text, new_text); });
}

TEST_CASE("new lines end as the file's do") {
  CHECK(edited("a\r\nb", "b", "b\nc") == "a\r\nb\r\nc");
  CHECK(edited("a\r\nb\r\n", "a\n", "") == "b\r\n");
  CHECK(edited("a\r\nb\r\n", "\nb", "") == "a\r\n");
  CHECK(edited("a\r\nb\nc\r\nd", "a\nb\nc\nd", "A\nb\nc\nD") == "A\r\nb\nc\r\nD");
  CHECK(edited("x\r\nx\nx\r\n", "x", "y\nz", true) == "y\r\nz\r\ny\nz\ny\r\nz\r\n");
  CHECK(edited("a\r\nb\r\n", "a\r\nb", "c\r\nd") == "c\r\nd\r\n");
  CHECK(edited("a\r\nb\r\n", "a\r\nb", "c\nd") == "c\r\nd\r\n");
  CHECK(edited("a\r\nb\r\n", "a\r\n", "a\n") == "a\nb\r\n");
  CHECK(edited("a\rb\r", "a\rb", "c") == "c\r");
}

TEST_CASE("a refusal says how to mend the call") {
  CHECK(mentions(refusal_of("aaa", "aa", "b"), "2 times"));
  CHECK(mentions(refusal_of("x\n\tif a:\n\t\tb\n", "  if a:\n    b", "c"),
                 "line 2, is:\n\tif a:\n\t\tb\n"));
  CHECK(mentions(refusal_of("a", "b", "c"), "Read the file"));
  CHECK(mentions(refusal_of("a", "", "c"), "runtime_write_file"));
  CHECK(mentions(refusal_of("caf\xe9", "caf\uFFFD", "c"), "not UTF-8"));
  CHECK(mentions(refusal_of("caf\xe9", "c", "ç"), "only ASCII"));
  CHECK(mentions(refusal_of({"\xff\xfex\0", 4}, "x", "y"), "UTF-16"));
}

TEST_CASE("a diff has the changed lines and their numbers") {
  CHECK(replace_text("1\n2\n3\n4\n5\n6\n7\n8\n9\n", "5\n", "", false).diff ==
        "@@ -2,7 +2,6 @@\n 2\n 3\n 4\n-5\n 6\n 7\n 8\n");
  CHECK(replace_text("a a\nb", "a", "cc", true).diff == "@@ -1,2 +1,2 @@\n-a a\n+cc cc\n b\n");
}

TEST_CASE("an edit changes no byte outside its line, and can be undone") {
  std::mt19937 random(1);
  for (int round = 0; round < 2000; ++round) {
    const auto some_lines = [&] {
      std::string text;
      for (size_t count = random() % 8; count > 0; --count) {
        text += std::array{"\r\n", "\n", "\xe9", "\xef\xbb\xbf", " ", "\t", "\r ", "é"}.at(
            random() % 8);
      }
      return text;
    };
    const std::string before = some_lines();
    const std::string after = some_lines();
    const std::string file = fmt::format("{}<old>{}", before, after);
    const std::string changed = edited(file, "<old>", "<one\ntwo>");
    CAPTURE(file, changed);
    REQUIRE((changed.starts_with(before + "<one") && changed.ends_with("\ntwo>" + after)));
    REQUIRE(edited(changed, "<one\ntwo>", "<old>") == file);
  }
}

}  // namespace
}  // namespace hutch::api
