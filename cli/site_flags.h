#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cli/command_line.h"
#include "hutch/network.h"

namespace hutch::cli {

// The flags of `hutch serve` and `hutch vm` for what no sandbox's own network settings can change.
struct SiteFlags {
  explicit SiteFlags(CommandLine& line);

  network::Site site() const;

  std::vector<std::string> name_servers;
  std::vector<std::string> closed;
  std::vector<std::string> open;
  std::optional<std::string> secrets_key;
};

}  // namespace hutch::cli
