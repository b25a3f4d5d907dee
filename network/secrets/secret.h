#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "hutch/secrets.h"

namespace hutch::network {

struct Secret {
  SecretInfo info;
  std::string value;

  bool is_for(std::string_view host, uint16_t port) const;
};

// These throw kInvalidArgument, and never repeat the value.
void check_secret_key(std::string_view key);
void check_secret(const Secret& secret);

// What a guest has in place of the value. It is no secret itself: it means something only in a
// sandbox that was given the key. It never changes, so it stays good in files and snapshots.
std::string placeholder_of(std::string_view key);

}  // namespace hutch::network
