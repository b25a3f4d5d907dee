#pragma once

#include <cstdint>

#include "base/fd.h"
#include "guest-agent/protocol/messages.h"

namespace hutch::agent {

// Answers a Connect on `stream`, then copies bytes both ways until both have ended. It blocks, and
// does not throw.
void run_tunnel(int stream, uint64_t call, Connect request) noexcept;

}  // namespace hutch::agent
