#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cli/command_line.h"
#include "hutch/network.h"

namespace hutch::cli {

// The network flags of `hutch serve` and `hutch vm`, which apply to every sandbox and which no
// sandbox's own settings can override.
struct SiteFlags {
  explicit SiteFlags(CommandLine& line);

  network::Site site() const;

  std::vector<std::string> name_servers;
  std::vector<std::string> closed;
  std::vector<std::string> open;
  std::optional<std::string> secrets_key;
};

}  // namespace hutch::cli
