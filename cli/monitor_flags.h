#pragma once

#include <string>

#include "cli/command_line.h"
#include "hutch/home.h"

namespace hutch::cli {

// The flags of `hutch serve` and `hutch vm` that say how monitors run.
class MonitorFlags {
 public:
  explicit MonitorFlags(CommandLine& line);

  // Throws, with the remedy, if this host cannot run monitors in this way.
  HomeOptions options(Path home, Log log) const;
  // For a caller that starts a monitor at once, which fails with the same remedy.
  HomeOptions unchecked_options(Path home, Log log) const;
  bool are_defaults() const { return *this == MonitorFlags(); }

 private:
  MonitorFlags() = default;
  bool operator==(const MonitorFlags&) const = default;

  uint64_t disk_bandwidth_ = 0;
  uint64_t disk_iops_ = 0;
  std::string cpu_baseline_ = "host";
  bool shares_pages_ = false;
  bool unconfined_ = false;
};

// The HomeOptions::cpu_level of "host", "x86-64-v3" and the like. Throws UsageError.
uint8_t parse_cpu_baseline(std::string_view name);

}  // namespace hutch::cli
