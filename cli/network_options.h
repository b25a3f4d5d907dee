#pragma once

#include "cli/command_line.h"

namespace hutch::cli {

// Adds the options that fill in `body["network"]`, which stays absent if none is given.
void add_network_options(CommandLine& line, Json& body);

}  // namespace hutch::cli
