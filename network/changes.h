#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "hutch/network.h"

// Compares two versions of a sandbox's network settings, to find what one opens and the other does
// not.

namespace hutch::network {

class Hub;
class Profile;

// Throws kPermissionDenied if a tenant's new settings ask for a closed address that `before` did
// not. The gateway would deny that traffic anyway, so this only tells the tenant early. Old rules
// are not checked, so that they cannot block an unrelated change.
void check_tenants_change(const Hub& hub, const Profile& after, const Settings& before);

// The allow rules for addresses on the host's network, without those for addresses behind the
// tunnel. Only the former may be granted to a tenant: by removing the tunnel, a tenant could point
// the latter at the host's network.
std::vector<std::string> grantable_rules(const Settings& settings);

// A grant lasts only while its rule does.
void drop_unused_grants(Settings& settings);

// The API's name for a field in which `present` may allow what `wanted` does not.
std::optional<std::string_view> find_looser_field(const Settings& present, const Settings& wanted);

}  // namespace hutch::network
