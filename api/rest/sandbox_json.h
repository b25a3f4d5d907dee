#pragma once

#include "api/input.h"
#include "service/fleet/requests.h"

// Sandboxes and their settings as JSON.

namespace hutch::api {

// The fields that read_create_request() knows.
const FieldNames& create_fields();
ShapeRequest read_shape(const Input& input);
CreateRequest read_create_request(const Input& input);

// The fields that read_update_request() knows.
const FieldNames& update_fields();
UpdateRequest read_update_request(const Input& input);

// Whole seconds, rounded up. The fleet checks their range.
std::optional<std::chrono::seconds> read_whole_seconds(const Input& input, std::string_view name);

Json lease_json(const LeaseInfo& lease);
Json sandbox_json(const SandboxInfo& info);

}  // namespace hutch::api
