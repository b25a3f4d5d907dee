#pragma once

#include <optional>
#include <string_view>

#include "api/input.h"

// What the service and images/interpreter/server.py say to each other.

namespace hutch::api {

inline constexpr size_t kMaxCodeEventSize = 16 * kMiB;

const FieldNames& code_fields();
const FieldNames& code_languages();
std::optional<std::string> read_context_folder(const Input& input);
// The request to run some code.
Json read_code_request(const Input& input);
std::string checked_context_name(std::string_view name);

// An event as api/openapi.yaml has it, whatever else the guest's line holds. Throws if the line is
// the interpreter's refusal.
Json read_code_event(std::string_view line);

}  // namespace hutch::api
