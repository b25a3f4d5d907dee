#pragma once

#include <memory>

#include "guest-agent/call.h"
#include "guest-agent/processes/process_table.h"

namespace hutch::agent {

// Serves the requests for processes, all on the loop.
std::unique_ptr<CallHandler> serve_process_call(ProcessTable& table, Call& call,
                                                const Frame& request);

}  // namespace hutch::agent
