#pragma once

#include <chrono>
#include <string_view>

#include "service/fleet/record.h"

// Checks of what a client gives the fleet. Each throws kInvalidArgument, naming the limit.

namespace hutch {

inline constexpr size_t kMaxNameSize = 128;
inline constexpr size_t kMaxLabels = 64;
inline constexpr size_t kMaxLabelValueSize = 1024;

// A name is only ever compared, so any UTF-8 will do. `what` is for example "a volume's name".
void check_name(std::string_view what, std::string_view name);
void check_labels(const Labels& labels);
void check_lease_term(std::chrono::seconds term);

// Quoted for a message, and cut if it is too long to be a name.
std::string quote_name(std::string_view name);

}  // namespace hutch
