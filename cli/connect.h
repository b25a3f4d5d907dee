#pragma once

#include "client/remote_sandbox.h"

namespace hutch::cli {

// The service at HUTCH_URL, or else the local one, which is started if need be.
client::ServiceAddress find_service();

inline client::Client connect() {
  return client::Client(find_service());
}

}  // namespace hutch::cli
