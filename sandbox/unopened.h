#pragma once

#include <optional>
#include <string>

#include "hutch/home.h"

// What can be done with a sandbox without opening it.
namespace hutch {

// Returns nothing if the sandbox is gone, or is still being made.
std::optional<SandboxSummary> summarize_sandbox(Home::Impl& home, const std::string& id);

// Deletes the sandbox, and returns true, if it is ephemeral or half made and nobody has it open.
bool remove_if_abandoned(Home::Impl& home, const std::string& id);

}  // namespace hutch
