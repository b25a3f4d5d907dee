#pragma once

#include "cli/command_line.h"
#include "service/fleet/policy.h"

namespace hutch::cli {

// The options of every command that makes a sandbox. They fill in `body` for POST /v1/sandboxes.
void add_sandbox_options(CommandLine& line, Json& body);

// The subset that says what the sandbox is made of.
void add_content_options(CommandLine& line, Json& body);
// The subset that describes the machine, which `hutch doctor` takes too.
void add_shape_options(CommandLine& line, Json& body);

// The subset that `hutch update` can change later.
void add_policy_options(CommandLine& line, Json& body,
                        std::chrono::seconds idle_pause = Policy().idle_pause);

// --env for the whole sandbox. `hutch run` has an --env for its one command instead.
void add_environment_option(CommandLine& line, Json& body);

// --lease, for a command that does not renew the lease itself.
void add_user_option(CommandLine& line, Json& body);
void add_lease_option(CommandLine& line, Json& body);

struct PathWithAccess {
  std::string path;
  bool read_only = false;
};

// PATH, PATH:ro or PATH:rw.
PathWithAccess parse_path_with_access(std::string text);

inline constexpr const char* kSandboxHelp = "The sandbox's name or id";

}  // namespace hutch::cli
