#pragma once

#include <netinet/in.h>

#include <vector>

namespace hutch::agent {

// Aborts the open TCP connections from these addresses to any other, as `ss --kill` does. An IPv4
// address is given in its mapped form.
void abort_connections_from(const std::vector<in6_addr>& sources);

}  // namespace hutch::agent
