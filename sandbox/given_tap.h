#pragma once

#include <string>
#include <vector>

#include "guest-agent/protocol/machine_types.h"
#include "hutch/fd.h"

namespace hutch {

// A TAP device that the caller supplies in place of the gateway. No network policy applies to it.
struct GivenTap {
  Fd device;
  SharedLink link;
};

// Opens an existing TAP device.
Fd open_tap(const std::string& name);

// The guest's settings for such a device. `address` is such as "10.0.0.2/24", and the MAC address
// is derived from it. `router` may be empty.
SharedLink describe_link(const std::string& address, const std::string& router,
                         const std::vector<std::string>& name_servers);

}  // namespace hutch
