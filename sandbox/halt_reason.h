#pragma once

#include <string_view>

// A monitor reports why its machine halted only as the first line of its log, which outlasts the
// monitor and its supervisor. So these words, from vmm/, are a stored format and cannot change.

namespace hutch {

inline bool is_guest_reboot(std::string_view reason) {
  return reason.starts_with("the guest rebooted");
}

inline bool is_guest_power_off(std::string_view reason) {
  return reason.starts_with("the guest powered off");
}

}  // namespace hutch
