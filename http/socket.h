#pragma once

#include <chrono>
#include <cstdint>
#include <string>

#include "base/file.h"
#include "hutch/fd.h"

namespace hutch::http {

// Listens on a Unix socket that only this user can reach. A socket that a dead process left at
// `path` is replaced; one that still answers fails with kAlreadyExists.
Fd listen_privately(const Path& path);
bool is_listening(const Path& path);

// Listens on a name or an address. Port 0 takes a free port, which local_port() tells.
Fd listen_tcp(const std::string& host, uint16_t port);
uint16_t local_port(int socket);

// Fails with kUnavailable.
Fd connect_tcp(const std::string& host, uint16_t port, std::chrono::seconds timeout);

// Sets TCP_NODELAY, and keep-alive probes that notice a vanished peer within about a minute.
// Harmless on a socket that is not TCP.
void tune_tcp(int socket);

}  // namespace hutch::http
