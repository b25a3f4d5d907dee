#pragma once

#include <functional>
#include <string>
#include <vector>

#include "base/file.h"

namespace hutch::host {

enum class Verdict {
  kOk,
  // Sandboxes run, but something is missing, slow or exposed.
  kWarning,
  // Sandboxes cannot run.
  kFailed,
};

// One line of `hutch doctor`.
struct Check {
  std::string name;
  Verdict verdict = Verdict::kOk;
  std::string finding;
  // What to do about it. Empty when all is well.
  std::string remedy;
};

// The check's finding is what `attempt` returns. If `attempt` throws, the check fails.
Check run_check(std::string name, const std::function<std::string()>& attempt);

// What `hutch doctor` shows before it tries a sandbox. It starts no service.
std::vector<Check> check_this_machine(const Path& home, bool needs_network);

}  // namespace hutch::host
