#pragma once

#include <string>
#include <vector>

#include "base/file.h"

namespace hutch::host {

struct Fact {
  std::string name;
  std::string value;
};

// What a bug report needs to know of this machine. It is meant to be posted, so it holds no
// variable's value, no host name or kernel command line, and no field of the log but events' names.
std::vector<Fact> describe_this_machine(const Path& home);

}  // namespace hutch::host
