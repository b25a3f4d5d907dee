#pragma once

#include <cstdint>

#include "guest-agent/protocol/messages.h"
#include "hutch/fd.h"

namespace hutch::agent {

// Answers a Connect on `stream`, then copies bytes both ways until both have ended. It blocks, and
// does not throw.
void run_tunnel(int stream, uint64_t call, Connect request) noexcept;

}  // namespace hutch::agent
