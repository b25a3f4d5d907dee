#pragma once

#include <functional>
#include <string_view>

namespace hutch::agent {

// Makes standard input and output /dev/null, and standard error the kernel's log.
void open_standard_streams();

// One line, which reaches the console also on a quiet boot.
void say(std::string_view text) noexcept;

// For a step that the machine can do without, as it must when its disk is full.
void attempt(std::string_view step, const std::function<void()>& action);

}  // namespace hutch::agent
