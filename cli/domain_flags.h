#pragma once

#include <optional>
#include <string>

#include "api/service.h"
#include "cli/command_line.h"

namespace hutch::cli {

// The flags of a listener that gives guests' ports names under a domain: --NAME-listen,
// --NAME-domain, --NAME-cert and --NAME-key.
struct DomainFlags {
  // `what` is what it serves, such as "previews".
  DomainFlags(CommandLine& line, const std::string& name, const std::string& what);

  // Call after parsing. `allows_plain` permits plain HTTP beyond loopback, for a proxy that ends
  // TLS.
  void check(const CommandLine& line, bool allows_plain) const;

  // Without --NAME-listen, takes a free loopback address. It reuses the port that this home had
  // last time if it can, so that URLs survive a restart.
  void listen_by_default(const Path& home);

  // Each opens the socket, if there is an address to listen on.
  void serve_previews(api::ServiceOptions& options) const;
  void serve_e2b(api::ServiceOptions& options, bool is_on_demand) const;

  // For example "--preview-cert".
  std::string flag(std::string_view ending) const;

  std::string name;
  std::optional<std::string> listen;
  std::optional<std::string> domain;
  std::optional<std::string> certificate;
  std::optional<std::string> key;
};

// A free port of 127.0.0.1. If it can, it is the one that this home last had for `name`.
std::string choose_loopback_address(const Path& home, const std::string& name);

}  // namespace hutch::cli
