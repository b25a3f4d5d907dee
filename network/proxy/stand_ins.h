#pragma once

#include <string_view>

#include "network/address.h"

// A guest can connect only to an address. So for a name that only the upstream proxy can resolve,
// the gateway answers with a stand-in: an address of the reserved range 240.0.0.0/5.

namespace hutch::network {

// The same in every run, since a guest's programs keep addresses across a restart of the service.
// Two names may share one, as they may share a real address.
Address stand_in_for(std::string_view name);
bool is_stand_in(const Address& address);

}  // namespace hutch::network
