#pragma once

#include <optional>
#include <string>

#include "api/service.h"
#include "cli/command_line.h"

namespace hutch::cli {

// The flags with which `serve` and `vm` offer previews.
struct PreviewFlags {
  explicit PreviewFlags(CommandLine& line);

  // After parsing. `allows_plain` is for a proxy in front that ends TLS.
  void check(const CommandLine& line, bool allows_plain) const;
  // Opens the socket, if there is an address to listen on.
  void apply(api::ServiceOptions& options) const;

  std::optional<std::string> listen;
  std::optional<std::string> domain;
  std::optional<std::string> certificate;
  std::optional<std::string> key;
};

// A free port on loopback. It is the home's last one if possible, so that addresses last.
std::string local_preview_address(const Path& home);

}  // namespace hutch::cli
