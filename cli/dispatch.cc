#include "base/format.h"
#include "base/text.h"
#include "cli/command_line.h"
#include "cli/output.h"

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

}  // namespace hutch::cli
