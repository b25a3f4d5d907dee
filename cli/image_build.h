#pragma once

#include "cli/command_line.h"

namespace hutch::cli {

// `hutch image build`.
int build_image(CommandLine& line);

}  // namespace hutch::cli
