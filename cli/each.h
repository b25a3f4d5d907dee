#pragma once

#include <string>
#include <vector>

#include "cli/output.h"
#include "hutch/error.h"

namespace hutch::cli {

// Acts on every name, going on past those that fail, as rm does. Returns the exit status.
int for_each_name(const std::vector<std::string>& names, const auto& act) {
  int status = 0;
  for (const std::string& name : names) {
    try {
      act(name);
    } catch (const Error& error) {
      warn(error.what());
      status = 1;
    }
  }
  return status;
}

}  // namespace hutch::cli
