#pragma once

#include <cstdint>

#include "guest-agent/protocol/messages.h"
#include "hutch/fd.h"

namespace hutch::agent {

// Connects to a port, at any of the guest's addresses, and answers the Connect on `stream`. Then
// copies bytes both ways until both have ended. It blocks, and does not throw.
void forward_port(int stream, uint64_t call, Connect request) noexcept;

}  // namespace hutch::agent
