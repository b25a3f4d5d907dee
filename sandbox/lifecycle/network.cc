#include "sandbox/lifecycle/network.h"

#include <algorithm>

#include "http/json.h"
#include "network/hub.h"

namespace hutch {
namespace {

constexpr std::string_view kPurpose = "a sandbox's WireGuard file";

}  // namespace

void check_network(Home& home, const network::Settings& settings, const network::Settings& before) {
  const network::Profile checked(settings);
  for (const std::string& key : settings.secrets) {
    if (std::ranges::count(before.secrets, key) == 0) {
      home.secrets().require(settings.secret_scope, key);
    }
  }
}

network::Settings sealed(Home& home, network::Settings settings) {
  if (!settings.wireguard.empty()) {
    settings.wireguard = http::to_base64(home.hub().vault().seal(settings.wireguard, kPurpose));
  }
  return settings;
}

network::Settings unsealed(Home& home, network::Settings settings) {
  if (!settings.wireguard.empty()) {
    settings.wireguard = home.hub().vault().unseal(http::from_base64(settings.wireguard), kPurpose);
  }
  return settings;
}

}  // namespace hutch
