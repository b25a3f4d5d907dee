#pragma once

#include <vector>

#include "http/message.h"
#include "network/secrets/masker.h"
#include "network/secrets/secret.h"

namespace hutch::network {

// Puts each secret's value where its placeholder is in a request's headers, inside Basic
// credentials too. Returns the masker for the answer. Throws kLimitExceeded if they grow too large.
Masker substitute_secrets(http::Headers& headers, const std::vector<Secret>& secrets);

}  // namespace hutch::network
