#pragma once

#include "api/e2b/tokens.h"
#include "api/input.h"

namespace hutch {
class Fleet;
}  // namespace hutch

namespace hutch::api::e2b {

FileSignature read_signature(const Input& query, bool writes);

// Tries the access tokens of that sandbox or, if `sandbox_id` is empty, of every sandbox that can
// be reached. Throws kUnauthorized.
Bearer find_signer(const Fleet& fleet, const FileSignature& signature,
                   const std::string& sandbox_id);

}  // namespace hutch::api::e2b
