#pragma once

#include "network/settings.h"
#include "sandbox/home.h"

// A sandbox's network settings, on their way into a manifest and out of it.

namespace hutch {

// Throws for bad settings, and for a secret that is not stored. One that `before` had too may have
// been deleted since, which must not stand in the way of other changes.
void check_network(Home& home, const network::Settings& settings,
                   const network::Settings& before = {});

// The WireGuard file holds keys, so it is stored as secrets are.
network::Settings sealed(Home& home, network::Settings settings);
network::Settings unsealed(Home& home, network::Settings settings);

}  // namespace hutch
