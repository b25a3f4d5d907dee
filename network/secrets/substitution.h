#pragma once

#include <vector>

#include "http/message.h"
#include "network/secrets/masker.h"
#include "network/secrets/secret.h"

namespace hutch::network {

// Replaces each secret's placeholder with its value in a request's headers, also inside Basic
// credentials. Returns the masker for the response. Throws kLimitExceeded if the inserted values
// are too large in all.
Masker substitute_secrets(http::Headers& headers, const std::vector<Secret>& secrets);

}  // namespace hutch::network
