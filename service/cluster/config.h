#pragma once

#include <chrono>
#include <cstdint>
#include <string>

#include "base/file.h"

namespace hutch::cluster {

struct BucketAddress {
  // Such as https://s3.example.com/BUCKET/PREFIX. The prefix may be left out.
  std::string url;
  std::string region = "us-east-1";
  std::string access_key_id;
  std::string secret_access_key;
  // PEM certificates to trust in place of the system's. May be empty.
  Path ca_file;
};

// What a cluster's service and all its nodes agree on.
struct Config {
  BucketAddress store;
  // 32 random bytes, which seal the secrets and guard the links to nodes.
  Path key_file;
  // As in HomeOptions.
  uint8_t cpu_level = 0;
  // How long a node may run a sandbox without reaching the store.
  std::chrono::seconds lease_duration{60};
  // How long a layer that nothing names stays in the store, at least.
  std::chrono::seconds garbage_age = std::chrono::hours(6);
};

}  // namespace hutch::cluster
