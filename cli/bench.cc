#include "cli/bench.h"

#include <algorithm>

#include "cli/commands.h"

namespace hutch::cli {

int bench(CommandLine& line) {
  const std::vector<std::string>& words = line.words();
  if (!words.empty() && words.front() == "compare") {
    CommandLine rest(line.name() + " compare", "Compare two reports of `hutch bench --json`",
                     {words.begin() + 1, words.end()});
    return bench_compare(rest);
  }
  const bool has_kernel = std::any_of(
      words.begin(), std::ranges::find(words, "--"),
      [](const std::string& word) { return word == "--kernel" || word.starts_with("--kernel="); });
  if (has_kernel) {
    CommandLine same(line.name(), "Time the boot of your own kernel", words);
    return bench_kernel(same);
  }
  CommandLine same(
      line.name(),
      "Measure how quick and how small sandboxes are, or time the cold start of "
      "COMMAND.\nSee also `hutch bench compare --help` and `hutch bench --kernel FILE --help`.",
      words);
  return bench_sandboxes(same);
}

}  // namespace hutch::cli
