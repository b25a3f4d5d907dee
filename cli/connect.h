#pragma once

#include "client/remote_sandbox.h"

namespace hutch::cli {

// The service at HUTCH_URL, or else the local one, which is started if need be.
client::ServiceAddress find_service();

inline client::Client connect() {
  return client::Client(find_service());
}

// For an option whose value the service checks, as a parameter of a query.
inline auto query_parameter(http::Query& query, std::string name) {
  return [&query, name = std::move(name)](const std::string& value) {
    query.emplace_back(name, value);
  };
}

}  // namespace hutch::cli
