#pragma once

#include <memory>
#include <stop_token>

#include "hutch/sandbox_types.h"

namespace hutch {

class AgentConnections;

GuestStats measure_guest(const std::shared_ptr<AgentConnections>& connections,
                         const std::stop_token& stop);

}  // namespace hutch
