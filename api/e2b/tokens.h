#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "service/fleet/keys.h"

// A token is SUBJECT.KEY_ID.SIGNATURE. It opens one thing for one purpose, and only while the API
// key that it was given to is valid. None is stored.

namespace hutch::api::e2b {

enum class Purpose : uint8_t {
  // All that is inside a sandbox.
  kAccess,
  // A sandbox's private ports, and its interpreter's contexts.
  kTraffic,
  // One upload for a template's build.
  kUpload,
};

struct Bearer {
  KeyInfo key;
  std::string subject;
};

// `subject` has no dot. Throws kUnauthorized if the key has been revoked.
std::string make_token(const Keys& keys, std::string_view key_id, Purpose purpose,
                       std::string_view subject);
std::optional<Bearer> read_token(const Keys& keys, Purpose purpose, std::string_view token);

// What a signed URL of a file says. It names no sandbox.
struct FileSignature {
  std::string path;
  bool writes = false;
  std::string user;
  std::optional<int64_t> expires;
  std::string signature;

  bool is_by(std::string_view access_token) const;
};

}  // namespace hutch::api::e2b
