#pragma once

#include <chrono>
#include <optional>
#include <string_view>

namespace hutch::cli {

// A number of seconds, or a number with s, m, h or d after it. Nothing for any other text.
std::optional<std::chrono::duration<double>> parse_duration(std::string_view text);

}  // namespace hutch::cli
