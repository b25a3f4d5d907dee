#pragma once

#include <string>

#include "client/client.h"

namespace hutch::cli {

// The last check of `hutch doctor`. Creates a sandbox of this shape, runs a command, saves and
// restores the sandbox, cold-boots it and stops it. Returns a line that says so, or throws the
// error of the step that failed.
std::string run_smoke_test(const client::ServiceAddress& address, client::Json shape);

}  // namespace hutch::cli
