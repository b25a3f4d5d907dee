#pragma once

#include "cli/command_line.h"

namespace hutch::cli {

// They fill in the "network" member of `body`, which is left out if none of them is given.
void add_network_options(CommandLine& line, Json& body);

}  // namespace hutch::cli
