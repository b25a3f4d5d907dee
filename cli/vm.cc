#include "cli/vm.h"

#include <algorithm>

#include "cli/commands.h"
#include "cli/vm_flags.h"

namespace hutch::cli {

bool is_batch_job(const std::vector<std::string>& words) {
  return std::ranges::find(words, "--") != words.end();
}

int vm(CommandLine& line) {
  const auto end_of_options = std::ranges::find(line.words(), "--");
  const auto is_given = [&](const std::string& option) {
    return std::any_of(line.words().begin(), end_of_options, [&](const std::string& word) {
      return word == option || word.starts_with(option + "=");
    });
  };
  if (is_given("--kernel")) {
    return vm_of_kernel(line);
  }
  if (is_given("--cluster")) {
    return vm_of_cluster(line);
  }
  VmFlags flags(line);
  return flags.job ? vm_of_job(flags) : vm_of_sandbox(flags);
}

}  // namespace hutch::cli
