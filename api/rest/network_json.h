#pragma once

#include "api/input.h"
#include "hutch/sandbox_types.h"

// A sandbox's network as JSON.

namespace hutch::api {

// The fields that read_network() knows.
const FieldNames& network_fields();
// Replaces the settings that the input gives, and leaves the rest.
void read_network(const Input& input, network::Settings& settings);

// Leaves out the WireGuard file, which holds private keys.
Json network_json(const NetworkStatus& status);
Json denial_json(const network::Denial& denial);

}  // namespace hutch::api
