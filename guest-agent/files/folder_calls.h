#pragma once

#include "base/file.h"
#include "guest-agent/workers.h"

namespace hutch::agent {

// The steps of a call that reads, writes or watches a whole folder. Null for any other request.
Workers::Step folder_steps(const Frame& request, const Path& path);

}  // namespace hutch::agent
