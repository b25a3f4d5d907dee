#include "cli/vm.h"

#include <algorithm>

#include "cli/commands.h"

namespace hutch::cli {

int vm(CommandLine& line) {
  const auto is_given = [&](const std::string& option) {
    return std::ranges::any_of(line.words(), [&](const std::string& word) {
      return word == option || word.starts_with(option + "=");
    });
  };
  if (is_given("--kernel")) {
    return vm_of_kernel(line);
  }
  return is_given("--cluster") ? vm_of_cluster(line) : vm_of_sandbox(line);
}

}  // namespace hutch::cli
