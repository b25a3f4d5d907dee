#pragma once

#include "network/link/link.h"

namespace hutch::network {

// Makes a network namespace with a TAP device and the gateway's sockets. This process stays in it.
Link make_link();

}  // namespace hutch::network
