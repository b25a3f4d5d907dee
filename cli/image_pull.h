#pragma once

#include <memory>
#include <string>

#include "client/client.h"

namespace hutch::cli {

// Shows the events of a pull or a build on stderr, and returns the image.
client::Json show_image_events(std::unique_ptr<http::Call> call);

// Adds this user's Docker login and roots for the registry to a request.
void add_docker_settings(client::Json& request, const std::string& registry);

// `request` has the reference. Returns the image.
client::Json pull_with_progress(client::Client& service, client::Json request);

}  // namespace hutch::cli
