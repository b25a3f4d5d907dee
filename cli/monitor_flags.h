#pragma once

#include <string>
#include <vector>

#include "cli/command_line.h"
#include "sandbox/home.h"

namespace hutch::cli {

// The flags of `hutch serve` and `hutch vm` that say how monitors run.
class MonitorFlags {
 public:
  explicit MonitorFlags(CommandLine& line);

  // Throws, with the remedy, if this host cannot run monitors in this way.
  HomeOptions options(Path home, Log log) const;
  // The same flags, for a service on the emulated host.
  std::vector<std::string> arguments() const;

 private:
  uint64_t disk_bandwidth_ = 0;
  uint64_t disk_iops_ = 0;
  bool unconfined_ = false;
};

}  // namespace hutch::cli
