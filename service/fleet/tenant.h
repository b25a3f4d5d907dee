#pragma once

#include <string>
#include <string_view>

namespace hutch {

// Whom a call is made for. Each owner has its own names for sandboxes, snapshots and volumes.
struct Tenant {
  static constexpr std::string_view kAdministrator = "admin";

  std::string name;

  // Whoever can open the service's local socket.
  static Tenant administrator() { return {std::string(kAdministrator)}; }
  bool is_administrator() const { return name == kAdministrator; }

  // The administrator can list everyone's things and reach them by id. To any other owner, what
  // is not its own does not exist.
  bool sees(const Tenant& other) const { return is_administrator() || name == other.name; }

  auto operator<=>(const Tenant&) const = default;
};

}  // namespace hutch
