#pragma once

#include "api/input.h"
#include "service/fleet/images.h"

// Images, and the requests that make them, as JSON.
namespace hutch::api {

oci::PullRequest read_pull_request(Json body);
// All but its context.
BuildRequest read_build_request(Json options);

// `record` is empty for an image that is one file.
Json image_json(const std::string& name, const std::optional<ImageRecord>& record);

}  // namespace hutch::api
