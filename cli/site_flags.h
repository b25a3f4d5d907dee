#pragma once

#include <string>

#include "cli/command_line.h"
#include "hutch/network.h"

namespace hutch::cli {

// The network flags of `hutch serve` and `hutch vm`, which apply to every sandbox and which no
// sandbox's own settings can override.
class SiteFlags {
 public:
  explicit SiteFlags(CommandLine& line);

  network::Site site() const;

 private:
  network::Site site_;
  std::string proxy_login_;
};

}  // namespace hutch::cli
