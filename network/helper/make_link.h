#pragma once

#include "network/link/link.h"

namespace hutch::network {

// Leaves this process in the link's namespace.
Link make_link();

}  // namespace hutch::network
