#pragma once

#include <optional>
#include <vector>

#include "hutch/home.h"
#include "hutch/sandbox.h"
#include "sandbox/store/manifest.h"

namespace hutch {

struct CheckedOptions {
  std::vector<AttachedVolume> volumes;
  // Empty for a sandbox from a snapshot, whose network depends on the snapshot's.
  std::optional<network::Settings> network;
};

// Throws for what is wrong with the options of a create, apart from its shape and snapshot. Call it
// first, so that a bad request does not wait for a template to be made.
CheckedOptions check_options(Home& home, const SandboxOptions& options);

// Checks the options that only the new sandbox's guest can judge. If it throws, it has stopped the
// sandbox.
void check_in_guest(Sandbox& sandbox, const SandboxOptions& options);

}  // namespace hutch
