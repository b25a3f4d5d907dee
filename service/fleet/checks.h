#pragma once

#include <chrono>
#include <string_view>

#include "service/fleet/record.h"

// Each of these throws kInvalidArgument, naming the limit that its argument is past.

namespace hutch {

inline constexpr size_t kMaxNameSize = 128;
inline constexpr size_t kMaxLabels = 64;
inline constexpr size_t kMaxLabelValueSize = 1024;
inline constexpr std::chrono::days kMaxKeep{365};
// Of a lease's term, and of the time before an idle pause.
inline constexpr std::chrono::seconds kMaxWait = std::chrono::days(365);

// A name is only ever compared, so any UTF-8 will do. `what` is for example "a volume's name".
void check_name(std::string_view what, std::string_view name);
void check_labels(const Labels& labels);
void check_policy(const Policy& policy);
void check_lease_term(std::chrono::seconds term);

// Quoted for a message, and cut if it is too long to be a name.
std::string quote_name(std::string_view name);

}  // namespace hutch
