#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "hutch/secrets.h"

namespace hutch::network {

// A secret with its value, which never leaves the supervisor except to the secret's hosts.
struct Secret {
  SecretInfo info;
  std::string value;

  bool is_for(std::string_view host, uint16_t port) const;
};

// These throw kInvalidArgument, and never repeat the value.
void check_secret_key(std::string_view key);
void check_secret(const Secret& secret);

// The text that a guest gets in place of the value. It is not secret: the gateway replaces it only
// for a sandbox that was given the key. It never changes, so it stays valid in files and snapshots.
std::string placeholder_of(std::string_view key);

}  // namespace hutch::network
