#pragma once

#include <string>
#include <vector>

#include "api/input.h"
#include "hutch/network.h"

// In E2B's rules an allow wins over a deny, and in Hutch's a deny wins.

namespace hutch::api::e2b {

struct EgressRules {
  std::vector<std::string> allow;
  std::vector<std::string> deny;
};

// Refuses a setting that Hutch cannot honour, by its name.
EgressRules read_egress(const Input& network);

// Sets the mode and the rules, and leaves the rest.
void apply_egress(const EgressRules& rules, bool allows_internet, network::Settings& settings);
EgressRules egress_of(const network::Settings& settings);

[[noreturn]] void refuse_setting(const Input& input, std::string_view name);

}  // namespace hutch::api::e2b
