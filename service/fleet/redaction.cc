#include "service/fleet/redaction.h"

#include <algorithm>
#include <cctype>

namespace hutch {
namespace {

constexpr std::string_view kLeftOut = "***";
// One thread redacts all tenants' events, so a text is cut once it has cost this many comparisons.
constexpr size_t kMaxComparisons = 4'000'000;

bool is_name_letter(char letter) {
  return std::isalnum(static_cast<unsigned char>(letter)) != 0 || letter == '_';
}

// The quote that comes just before NAME=, as in export "NAME=a b". That of sh -c opens a script.
char quote_around_assignment(std::string_view before) {
  for (before.remove_suffix(1); !before.empty() && is_name_letter(before.back());) {
    before.remove_suffix(1);
  }
  if (!before.ends_with('"') && !before.ends_with('\'')) {
    return 0;
  }
  const std::string_view command = before.substr(0, before.size() - 1);
  return command.ends_with("-c ") || command.ends_with("-lc ") ? '\0' : before.back();
}

// The length of the shell word that the text begins with, with all that it quotes or substitutes.
size_t length_of_word(std::string_view text, char quote) {
  int depth = 0;
  size_t length = 0;
  for (; length < text.size(); ++length) {
    const char letter = text[length];
    if (letter == '\\' && quote != '\'') {
      ++length;
    } else if (quote != 0) {
      quote = letter == quote ? '\0' : quote;
    } else if (letter == '"' || letter == '\'' || letter == '`') {
      quote = letter;
    } else if (letter == '(' || (letter == ')' && depth > 0)) {
      depth += letter == '(' ? 1 : -1;
    } else if (depth == 0 && std::string_view(" \t\n;&|").find(letter) != std::string_view::npos) {
      break;
    }
  }
  return std::min(length, text.size());
}

// How much to leave out at this position, for what it looks like.
size_t length_of_credential(std::string_view before, std::string_view rest, TextKind kind) {
  if (before.ends_with("://")) {
    const size_t at = rest.substr(0, rest.find_first_of("/ \t\n")).rfind('@');
    return at == rest.npos ? 0 : at;
  }
  if (before.ends_with("hutch_") || before.ends_with("e2b_")) {
    const size_t digits = std::min(rest.find_first_not_of("0123456789abcdef"), rest.size());
    return digits >= 32 ? digits : 0;
  }
  const bool is_assigned = before.size() >= 2 && before.back() == '=' &&
                           is_name_letter(before[before.size() - 2]) && !rest.starts_with('=');
  return kind == TextKind::kCode && is_assigned
             ? length_of_word(rest, quote_around_assignment(before))
             : 0;
}

// The longest that the text begins with. A text that was cut may end within one.
const HiddenValue* find_hidden(std::string_view rest, std::span<const HiddenValue> hidden,
                               bool was_cut, size_t& comparisons) {
  const HiddenValue* found = nullptr;
  for (const HiddenValue& each : hidden) {
    const auto [in_text, in_value] = std::ranges::mismatch(rest, each.value);
    comparisons += 1 + static_cast<size_t>(in_text - rest.begin());
    if (each.value.size() >= std::max(kShortestHiddenValue, found ? found->value.size() : 0) &&
        (in_value == each.value.end() || (was_cut && in_text == rest.end()))) {
      found = &each;
    }
  }
  return found;
}

}  // namespace

std::string redact(std::string_view text, std::span<const HiddenValue> hidden, TextKind kind) {
  const bool was_cut = text.size() >= kMaxTextToRedact;
  text = text.substr(0, kMaxTextToRedact);
  std::string kept;
  // Values may overlap, so each position is looked at, even in what is being left out.
  size_t hidden_until = 0;
  size_t position = 0;
  size_t comparisons = 0;
  for (; position < text.size() && kept.size() < kMaxRedactedSize && comparisons < kMaxComparisons;
       ++position) {
    const std::string_view rest = text.substr(position);
    const bool is_shown = position >= hidden_until;
    const HiddenValue* const value = find_hidden(rest, hidden, was_cut, comparisons);
    const size_t credential =
        is_shown ? length_of_credential(text.substr(0, position), rest, kind) : 0;
    if (is_shown && credential > 0) {
      kept += kLeftOut;
    } else if (is_shown) {
      kept += value ? "$" + value->name : std::string(1, rest.front());
    }
    hidden_until = std::max(
        {hidden_until, position + credential, position + (value ? value->value.size() : 0)});
  }
  return position < text.size() || was_cut ? kept + "..." : kept;
}

}  // namespace hutch
