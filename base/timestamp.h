#pragma once

#include <chrono>
#include <cstdint>
#include <string>

namespace hutch {

// RFC 3339 in UTC, such as "2026-01-02T03:04:05.678Z".
std::string format_time(int64_t milliseconds_since_1970);
std::string format_time(std::chrono::system_clock::time_point time);
// Any RFC 3339 time, to the microsecond. Throws kInvalidArgument.
std::chrono::system_clock::time_point parse_time(const std::string& text);

}  // namespace hutch
