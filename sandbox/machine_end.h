#pragma once

#include <string>
#include <string_view>

#include "hutch/machine.h"

namespace hutch {

// Tells how a bare machine ended, from the reason that it gave and the last of its console's
// output. If the kernel could not boot, the result says what to change.
MachineEnd describe_end(std::string reason, std::string_view console);

inline constexpr std::string_view kWhyNoOutput =
    "It needs CONFIG_SERIAL_8250_CONSOLE and CONFIG_KVM_GUEST, and perhaps more memory";

}  // namespace hutch
