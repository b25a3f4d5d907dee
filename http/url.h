#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace hutch::http {

using Query = std::vector<std::pair<std::string, std::string>>;

// A request's target, split and percent-decoded. A segment may hold any byte, a slash included.
struct Target {
  std::vector<std::string> segments;
  Query query = {};
};

struct Url {
  std::string scheme;  // In lower case.
  std::string host;    // In lower case, and without the brackets of an IPv6 address.
  std::optional<uint16_t> port;
  std::string authority;  // As a Host header gives it.
  std::string path;       // Decoded.
};

// Both fail with kInvalidArgument.
Target parse_target(std::string_view text);
Url parse_url(std::string_view text);

std::string format_target(const Target& target);

// Escapes all but RFC 3986's unreserved characters, as AWS Signature Version 4 requires of a query.
std::string percent_encode(std::string_view text);
// Fails with kInvalidArgument.
std::string percent_decode(std::string_view text);

}  // namespace hutch::http
