#pragma once

#include <string>

#include "cli/command_line.h"
#include "service/fleet/options.h"

namespace hutch::cli {

// The flags of `hutch serve` for rates and admission.
class FleetFlags {
 public:
  explicit FleetFlags(CommandLine& line);

  FleetOptions options(HomeOptions home) const;

 private:
  Rates rates_;
  AdmissionLimits admission_;
  uint32_t max_spares_ = FleetOptions().max_spares;
  uint32_t max_events_ = FleetOptions().max_events;
  uint64_t template_budget_ = kDefaultTemplateBudget;
  std::string registry_mirror_;
};

}  // namespace hutch::cli
