#pragma once

#include <string>
#include <string_view>

#include "hutch/sandbox_types.h"

// The names and labels that users give. Each check throws kInvalidArgument, naming the limit.

namespace hutch {

// A name is only ever compared, so any UTF-8 will do. `what` is for example "a volume's name".
void check_name(std::string_view what, std::string_view name);
void check_labels(const Labels& labels);

// Quoted for a message, and cut if it is too long to be a name.
std::string quote_name(std::string_view name);

}  // namespace hutch
