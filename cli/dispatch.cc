
#include <charconv>
#include <cmath>

#include "base/format.h"
#include "base/size.h"
#include "base/text.h"
#include "cli/command_line.h"
#include "cli/output.h"
#include "hutch/error.h"

namespace hutch::cli {

namespace {

std::string overview(const CommandLine& line, std::span<const Subcommand> subcommands) {
  std::string text = fmt::format("Usage: {} COMMAND [--help]\n\n", line.name());
  for (const Subcommand& subcommand : subcommands) {
    text += fmt::format("  {:<11}{}\n", subcommand.name, subcommand.summary);
  }
  return text;
}

}  // namespace

int dispatch(const CommandLine& line, std::span<const Subcommand> subcommands) {
  std::vector<std::string> words = line.words();
  if (words.empty()) {
    throw UsageError(fmt::format("a command is required\n{}", trim(overview(line, subcommands))));
  }
  if (words.size() > 1 && words.front() == "help") {
    words.erase(words.begin());
    words.emplace_back("--help");
  }
  const std::string& first = words.front();
  if (first == "help" || first == "--help" || first == "-h") {
    print(overview(line, subcommands));
    return 0;
  }
  for (const Subcommand& subcommand : subcommands) {
    if (subcommand.name == first) {
      CommandLine rest(line.name() + " " + first, subcommand.summary,
                       {words.begin() + 1, words.end()});
      return subcommand.run(rest);
    }
  }
  line.refuse(fmt::format("there is no command {}", quote(first)));
}

double parse_number(const std::string& value) {
  const char* const end = value.data() + value.size();
  double number = 0;
  const auto parsed = std::from_chars(value.data(), end, number);
  if (parsed.ec != std::errc() || parsed.ptr != end || !std::isfinite(number)) {
    throw UsageError(fmt::format("{} is not a number", quote(value)));
  }
  return number;
}

CommandLine::Setter integer_setter(uint32_t& number, uint32_t least, uint32_t most) {
  return [&number, least, most](const std::string& value) {
    const std::optional<uint32_t> given = parse_integer<uint32_t>(value);
    if (!given || *given < least || *given > most) {
      throw UsageError(fmt::format("{} is not a number from {} to {}", quote(value), least, most));
    }
    number = *given;
  };
}

CommandLine::Setter size_setter(uint64_t& size) {
  return [&size](const std::string& value) {
    try {
      size = parse_size(value);
    } catch (const Error& error) {
      throw UsageError(error.what());
    }
  };
}

CommandLine::Setter text_field(Json& body, std::string field) {
  return [&body, field = std::move(field)](const std::string& value) { body.set(field, value); };
}

CommandLine::Setter number_field(Json& body, std::string field) {
  return [&body, field = std::move(field)](const std::string& value) {
    body.set(field, parse_number(value));
  };
}

CommandLine::Setter pair_field(Json& body, std::string field) {
  return [&body, field = std::move(field)](const std::string& pair) {
    const size_t equals = pair.find('=');
    if (equals == std::string::npos) {
      throw UsageError(fmt::format("{} is not KEY=VALUE", quote(pair)));
    }
    Json pairs = body[field].is_null() ? Json(Json::Object()) : body[field];
    pairs.set(pair.substr(0, equals), pair.substr(equals + 1));
    body.set(field, std::move(pairs));
  };
}

}  // namespace hutch::cli
