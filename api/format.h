#pragma once

#include <chrono>
#include <cstdint>
#include <string>
#include <string_view>

namespace hutch::api {

// RFC 3339 in UTC, such as "2026-01-02T03:04:05.678Z".
std::string format_time(int64_t milliseconds_since_1970);
std::string format_time(std::chrono::system_clock::time_point time);

// A piece of UTF-8 text, without the part of a character that cutting left at that side of it.
std::string_view without_split_start(std::string_view text);
std::string_view without_split_end(std::string_view text);

}  // namespace hutch::api
