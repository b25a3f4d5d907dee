#pragma once

#include <stop_token>

#include "network/http_relay.h"
#include "network/secrets/authority.h"
#include "network/secrets/secret_store.h"

namespace hutch::network {

// Terminates the guest's TLS, opens TLS to a server that must prove that it has the interception's
// name, and passes requests on with their placeholders replaced by secrets. Returns when the
// connection has ended, or on `stop`.
void serve_interception(Interception interception, const SecretStore& store, Authority& authority,
                        const std::stop_token& stop);

}  // namespace hutch::network
