#pragma once

#include "client/client.h"

namespace hutch::cli {

// Creates a sandbox and returns its description. While that waits for a template, which takes long,
// each step of making one is shown on stderr.
client::Json create_with_progress(client::Client& service, const client::Json& options);

}  // namespace hutch::cli
