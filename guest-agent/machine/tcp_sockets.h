#pragma once

#include <netinet/in.h>

#include <variant>
#include <vector>

namespace hutch::agent {

using TcpAddress = std::variant<sockaddr_in, sockaddr_in6>;

// The addresses at which something listens on this port.
std::vector<TcpAddress> find_listeners(uint16_t port);

// Aborts the open TCP connections from these addresses to any other, as `ss --kill` does. An IPv4
// address is given in its mapped form.
void abort_connections_from(const std::vector<in6_addr>& sources);

}  // namespace hutch::agent
