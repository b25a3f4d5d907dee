#include "service/fleet/record.h"

#include <algorithm>
#include <array>

namespace hutch {
namespace {

// In the order of PauseReason.
constexpr auto kPauseReasonNames = std::to_array<std::string_view>(
    {"idle", "requested", "lease_ended", "spending_cap", "shutdown", "host_memory", "quota"});

}  // namespace

std::string_view pause_reason_name(PauseReason reason) {
  return kPauseReasonNames.at(static_cast<size_t>(reason));
}

std::optional<PauseReason> parse_pause_reason(std::string_view name) {
  const auto* const found = std::ranges::find(kPauseReasonNames, name);
  if (found == kPauseReasonNames.end()) {
    return std::nullopt;
  }
  return static_cast<PauseReason>(found - kPauseReasonNames.begin());
}

std::optional<ServiceTime> SandboxRecord::kept_until() const {
  if (lease || !policy.keep) {
    return std::nullopt;
  }
  return last_active + *policy.keep;
}

}  // namespace hutch
