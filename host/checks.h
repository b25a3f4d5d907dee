#pragma once

#include <string>
#include <vector>

#include "sandbox/assets.h"

namespace hutch::host {

enum class Verdict {
  kOk,
  // Sandboxes run, but something is missing or slow.
  kWarning,
  // Sandboxes cannot run.
  kFailed,
};

struct Check {
  std::string name;
  Verdict verdict = Verdict::kOk;
  std::string finding;
  // What to do about it. Empty when all is well.
  std::string remedy;
};

// What `hutch doctor` shows. It changes nothing, and starts no service.
std::vector<Check> check_this_machine(const Assets& assets = Assets::installed());

// Throws, with the remedy, if this host cannot give a monitor its namespaces and seccomp.
void require_confinement();

}  // namespace hutch::host
