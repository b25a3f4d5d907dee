#pragma once

#include <sys/socket.h>

#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "base/bytes.h"
#include "base/file.h"
#include "hutch/fd.h"

namespace hutch {

// In these functions `type` is SOCK_STREAM or SOCK_SEQPACKET, with any flags, and `path` may be
// longer than sun_path so long as its last component is short.
//
// Replaces a socket file that is already at `path`.
Fd listen_unix(const Path& path, int type = SOCK_STREAM);
// With SOCK_NONBLOCK, throws kUnavailable if the listener's backlog is full.
Fd connect_unix(const Path& path, int type = SOCK_STREAM);

std::pair<Fd, Fd> make_socket_pair(int type = SOCK_STREAM);

// One message of a SOCK_SEQPACKET socket, with the descriptors that came with it.
struct Packet {
  std::string data;
  std::vector<Fd> fds;
};

inline constexpr size_t kMaxPacketSize = 65536;
inline constexpr size_t kMaxPacketFds = 128;

void send_packet(int socket, Bytes data, std::span<const int> fds = {});

// Returns nullopt once the peer has closed the socket.
std::optional<Packet> receive_packet(int socket);

}  // namespace hutch
