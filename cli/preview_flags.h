#pragma once

#include <optional>
#include <string>

#include "api/service.h"
#include "cli/command_line.h"

namespace hutch::cli {

// The flags with which `serve` and `vm` offer previews.
struct PreviewFlags {
  explicit PreviewFlags(CommandLine& line);

  // Call after parsing. `allows_plain` permits plain HTTP beyond loopback, for a proxy that ends
  // TLS.
  void check(const CommandLine& line, bool allows_plain) const;
  // Opens the socket, if there is an address to listen on.
  void apply(api::ServiceOptions& options) const;

  std::optional<std::string> listen;
  std::optional<std::string> domain;
  std::optional<std::string> certificate;
  std::optional<std::string> key;
};

// A free loopback address for previews. It reuses the port that this home had last time if it can,
// so that preview URLs survive a restart.
std::string local_preview_address(const Path& home);

}  // namespace hutch::cli
