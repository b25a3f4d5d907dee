#pragma once

#include <string>

#include "service/fleet/usage.h"

namespace hutch {

struct FleetParts;

// Both include the runs that are under way.
UsageReport report_usage(FleetParts& parts, const Tenant& caller, const UsageQuery& query);
std::string report_metrics(FleetParts& parts);

}  // namespace hutch
