#pragma once

#include <chrono>
#include <optional>

#include "api/e2b/templates.h"

namespace hutch::api::e2b {

// A timeout is a strict lease.
inline constexpr std::chrono::seconds kDefaultTimeout(300);
std::chrono::seconds read_timeout(const Input& input);
std::optional<std::chrono::days> read_retention(const Input& input);

// Refuses a setting that Hutch cannot honour, by its name.
CreateRequest read_create_request(const Input& input, const Template& origin);

}  // namespace hutch::api::e2b
