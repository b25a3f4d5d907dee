#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace hutch::http {

struct TcpAddress {
  // A name or a number, without brackets.
  std::string host;
  uint16_t port = 0;

  // From "127.0.0.1:80" or "[::1]:80".
  static TcpAddress parse(std::string_view text);
  std::string text() const;
  bool is_loopback() const;
};

}  // namespace hutch::http
