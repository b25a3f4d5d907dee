#pragma once

#include <string>
#include <vector>

#include "cli/command_line.h"
#include "service/fleet/options.h"

namespace hutch::cli {

// The flags of `hutch serve` for rates and admission.
class FleetFlags {
 public:
  explicit FleetFlags(CommandLine& line);

  FleetOptions options(HomeOptions home) const;
  // The flags as they were given, to pass on to a service on the emulated host.
  const std::vector<std::string>& arguments() const { return arguments_; }

 private:
  void add(CommandLine& line, const std::string& flag, std::string value_name, std::string help,
           CommandLine::Setter set);

  Rates rates_;
  AdmissionLimits admission_;
  uint32_t max_spares_ = FleetOptions().max_spares;
  uint32_t max_events_ = FleetOptions().max_events;
  uint64_t template_budget_ = kDefaultTemplateBudget;
  std::string registry_mirror_;
  std::vector<std::string> arguments_;
};

}  // namespace hutch::cli
