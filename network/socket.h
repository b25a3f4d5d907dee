#pragma once

#include <sys/socket.h>

#include "base/fail.h"
#include "hutch/fd.h"

namespace hutch::network {

// A non-blocking socket in the caller's network namespace.
inline Fd make_socket(int family, int type, int protocol = 0) {
  return Fd(
      check(::socket(family, type | SOCK_NONBLOCK | SOCK_CLOEXEC, protocol), "make a socket"));
}

template <typename Value>
void set_option(int socket, int level, int name, const Value& value) {
  check(::setsockopt(socket, level, name, &value, sizeof value), "set socket option {}", name);
}

}  // namespace hutch::network
