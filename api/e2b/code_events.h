#pragma once

#include <string>

#include "api/input.h"

namespace hutch::api::e2b {

// The lines of E2B's /execute for one event from read_code_event().
std::string execute_lines(const Json& event, int64_t now_ns);

}  // namespace hutch::api::e2b
