#pragma once

#include <functional>
#include <string_view>

namespace hutch::agent {

// Makes standard input and output /dev/null, and standard error the kernel's log.
void open_standard_streams();

// Logs one line, at a level that reaches the console even on a quiet boot.
void log_to_console(std::string_view text) noexcept;

// Runs `action`, and logs an exception instead of passing it on. For steps that the guest can do
// without, such as those that fail on a full disk.
void attempt(std::string_view step, const std::function<void()>& action);

}  // namespace hutch::agent
