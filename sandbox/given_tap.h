#pragma once

#include <string>
#include <vector>

#include "guest-agent/protocol/machine_types.h"
#include "hutch/fd.h"

namespace hutch {

// A TAP device of the caller's, in place of the gateway. No policy of Hutch's applies to it.
struct GivenTap {
  Fd device;
  SharedLink link;
};

// Opens a TAP device that is there already.
Fd open_tap(const std::string& name);

// `address` is such as "10.0.0.2/24". The MAC address follows from it. `router` may be empty.
SharedLink describe_link(const std::string& address, const std::string& router,
                         const std::vector<std::string>& name_servers);

}  // namespace hutch
