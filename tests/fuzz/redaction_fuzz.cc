// No text, however it is quoted or cut, brings a hidden value into the record of events.

#include <string_view>
#include <vector>

#include "service/fleet/redaction.h"
#include "tests/fuzz/fuzz.h"

namespace hutch::fuzz {
namespace {

std::string pick_letters(Input& input, std::string_view letters, size_t size) {
  std::string text;
  while (text.size() < size) {
    text += letters[input.below(letters.size())];
  }
  return text;
}

}  // namespace

void run(Input& input) {
  // Few letters, so that values overlap. None of them is one that redact() adds.
  constexpr std::string_view kLetters = "ab= '\"\\`();:/@";
  std::vector<HiddenValue> hidden;
  for (uint32_t left = 1 + input.below(3); left > 0; --left) {
    hidden.push_back(
        {"NAME", pick_letters(input, kLetters, kShortestHiddenValue + input.below(4))});
  }
  std::string text(input.one_in(8) ? kMaxRedactedSize - input.below(16) : 0, 'x');
  for (uint32_t left = input.below(8); left > 0; --left) {
    text += input.one_in(2) ? hidden.at(input.below(hidden.size())).value
                            : pick_letters(input, kLetters, input.below(6));
  }
  const std::string recorded =
      redact(text, hidden, input.one_in(2) ? TextKind::kCode : TextKind::kPlain);
  for (const HiddenValue& each : hidden) {
    require(recorded.find(each.value) == std::string::npos);
  }
  require(redact(input.text(64), hidden, TextKind::kCode).size() < kMaxRedactedSize);
}

}  // namespace hutch::fuzz
