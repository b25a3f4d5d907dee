// What the tools parse: a model's edits and globs, and a guest's images and interpreter.

#include <array>

#include "api/code/events.h"
#include "api/tools/edit.h"
#include "api/tools/glob.h"
#include "api/tools/images.h"
#include "hutch/error.h"
#include "tests/fuzz/fuzz.h"

namespace hutch::fuzz {
namespace {

std::string made_of(Input& input, std::string_view letters, uint32_t most) {
  std::string text;
  for (uint32_t count = input.below(most); count > 0; --count) {
    text += letters.at(input.below(letters.size()));
  }
  return text;
}

std::string without_returns(std::string text) {
  std::erase(text, '\r');
  return text;
}

void fuzz_edit(Input& input) {
  const std::string file = made_of(input, "aab\n\n\r\xe9", 40);
  const std::string old_text = made_of(input, "aab\n", 4);
  const std::string new_text = made_of(input, "abc\n", 5);
  const api::Edited edited = api::replace_text(file, old_text, new_text, !input.one_in(4));
  require(without_returns(edited.file).size() + edited.count * old_text.size() ==
          without_returns(file).size() + edited.count * new_text.size());
}

void fuzz_image(Input& input) {
  constexpr std::array kStarts{"\x89PNG\r\n\x1a\n....IHDR", "\xff\xd8\xff", "GIF89a",
                               "RIFF....WEBPVP8X", "RIFF....WEBPVP8L"};
  const std::string start = kStarts.at(input.below(kStarts.size()));
  api::image_block(start + input.text(input.below(32)));
}

void fuzz_glob(Input& input) {
  const api::Glob glob(made_of(input, "a*/{},[]!\\?", 16));
  glob.matches(made_of(input, "ab/", 12));
}

void fuzz_event(Input& input) {
  constexpr std::array kEvents{
      R"({"type":"result","isLastValue":true,"png":"AA==","table":{"columns":["a"],"index":[0],"rows":[[1]],"totalRows":1}})",
      R"({"type":"end","contexts":[{"name":"a","language":"python","busy":true}]})",
      R"({"type":"exception","name":"a","message":"b","traceback":""})",
      R"({"type":"refusal","code":"not_found","message":"a"})"};
  const std::string line = kEvents.at(input.below(kEvents.size()));
  require(!api::read_code_event(input.damage(line))["type"].text().empty());
}

}  // namespace

void run(Input& input) {
  for (const auto target : {fuzz_edit, fuzz_image, fuzz_glob, fuzz_event}) {
    try {
      target(input);
    } catch (const Error& error) {
      using enum ErrorCode;
      const ErrorCode code = error.code();
      require(code == kInvalidArgument || code == kLimitExceeded || code == kNotFound ||
              code == kConflict);
    }
  }
}

}  // namespace hutch::fuzz
