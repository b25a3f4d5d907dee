#pragma once

#include "client/client.h"

namespace hutch::cli {

// Creates a sandbox and returns its description. If the service must first make a template, which
// is slow, each step of that is shown on stderr.
client::Json create_with_progress(client::Client& service, client::Json options);

}  // namespace hutch::cli
