#pragma once

#include "hutch/home.h"
#include "hutch/network.h"
#include "sandbox/store/manifest.h"

// A sandbox's network settings, on their way into a manifest and out of it.

namespace hutch {

// Throws for bad settings, for a secret that is not stored, and for a closed address that a tenant
// asks for. A secret or an address that `before` has too is not checked, so that it cannot block an
// unrelated change.
void check_network(Home& home, const network::Settings& settings,
                   const network::Settings& before = {});

// The settings of a new sandbox that starts from `origin`, checked and sealed.
std::optional<network::Settings> choose_network(Home& home, const SandboxOptions& options,
                                                const Manifest& origin);

// These encrypt and decrypt the WireGuard file, which holds private keys, as secrets are.
network::Settings sealed(Home& home, network::Settings settings);
network::Settings unsealed(Home& home, network::Settings settings);

}  // namespace hutch
