#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "hutch/network.h"

// What one set of a sandbox's settings opens that another does not.

namespace hutch::network {

class Hub;
class Profile;

// Throws kPermissionDenied if a tenant's settings ask for a closed address that `before` did not.
// The gateway would deny it anyway. What is there already must not stand in the way of a change.
void check_tenants_change(const Hub& hub, const Profile& after, const Settings& before);

// The allow rules that give addresses on the host's network, and not behind the tunnel. Only these
// are granted to a tenant, who could otherwise turn the rest to the host by dropping the tunnel.
std::vector<std::string> grantable_rules(const Settings& settings);

// The API's name for a field in which `present` may allow what `wanted` does not.
std::optional<std::string_view> find_looser_field(const Settings& present, const Settings& wanted);

}  // namespace hutch::network
