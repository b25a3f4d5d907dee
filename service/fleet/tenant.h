#pragma once

#include <string>
#include <string_view>

namespace hutch {

// Whom a call is made for: the holder of an API key, which the API and the CLI call `owner`. Each
// tenant has its own names for sandboxes, snapshots and volumes.
struct Tenant {
  static constexpr std::string_view kAdministrator = "admin";

  std::string name;

  // Whoever can open the service's local socket.
  static Tenant administrator() { return {std::string(kAdministrator)}; }
  bool is_administrator() const { return name == kAdministrator; }

  // The administrator can list every tenant's sandboxes, snapshots and volumes, and reach them by
  // id. Any other tenant sees only its own.
  bool sees(const Tenant& other) const { return is_administrator() || name == other.name; }

  auto operator<=>(const Tenant&) const = default;
};

}  // namespace hutch
