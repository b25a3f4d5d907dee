#pragma once

#include <string>

#include "client/client.h"

namespace hutch::cli {

// Creates a sandbox of this shape, runs a command, saves and restores it, boots it afresh, and
// stops it. Returns a line that says so, or throws what the first step that failed did.
std::string try_sandbox(const client::ServiceAddress& address, client::Json shape);

}  // namespace hutch::cli
