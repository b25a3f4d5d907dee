#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace hutch::oci {

// With this user name, the password is an identity token, as in Docker's credential helpers.
inline constexpr std::string_view kIdentityTokenUser = "<token>";

// How to talk to one registry.
struct RegistryAccess {
  // Empty for no login.
  std::string username;
  std::string password;
  // PEM certificates to trust besides the system's.
  std::string ca_roots;
  bool plain_http = false;

  bool operator==(const RegistryAccess&) const = default;
};

// What this process's user has told Docker of the registry: the login in config.json or its
// credential helper, and the roots in certs.d. Throws kInvalidArgument for a damaged config.json.
RegistryAccess docker_settings_for(const std::string& registry);

// Those that Docker has a login or roots for.
std::vector<std::string> registries_known_to_docker();

}  // namespace hutch::oci
