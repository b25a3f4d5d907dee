#pragma once

#include "cli/command_line.h"

namespace hutch::cli {

// The options of every command that makes a sandbox. They fill in `body` for POST /v1/sandboxes.
void add_sandbox_options(CommandLine& line, Json& body);

// Those of them that say what the machine is.
void add_shape_options(CommandLine& line, Json& body);

// Those of them that can be changed later.
void add_policy_options(CommandLine& line, Json& body);

// For a command that leaves the renewing to its user.
void add_lease_option(CommandLine& line, Json& body);

struct PathWithAccess {
  std::string path;
  bool read_only = false;
};

// PATH, PATH:ro or PATH:rw.
PathWithAccess parse_path_with_access(std::string text);

inline constexpr const char* kSandboxHelp = "The sandbox's name or id";

}  // namespace hutch::cli
