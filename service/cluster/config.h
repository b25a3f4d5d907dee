#pragma once

#include <chrono>
#include <cstdint>
#include <string>

#include "base/file.h"
#include "service/cluster/backoff.h"

namespace hutch::cluster {

struct BucketAddress {
  // https://HOST/BUCKET/PREFIX, where the prefix may be left out, or https://BUCKET.HOST/PREFIX.
  std::string url;
  std::string region = "us-east-1";
  std::string access_key_id;
  std::string secret_access_key;
  // If not empty, takes the place of those two. See parse_credentials().
  Path credentials_file;
  // PEM certificates to trust in place of the system's. May be empty.
  Path ca_file;
  // Some versions of Ceph's gateway match If-Match only against an ETag without its quotes.
  bool unquoted_etags = false;
  Backoff backoff;
};

// What a cluster's service and all its nodes agree on.
struct Config {
  BucketAddress store;
  // Holds 32 random bytes: the key that encrypts secrets and authenticates the links to nodes.
  Path key_file;
  // As in HomeOptions.
  uint8_t cpu_level = 0;
  // The fencing lease's term: how long a node may run a sandbox without reaching the store.
  std::chrono::seconds lease_duration{60};
  // The least time for which a layer stays in the store once no manifest refers to it.
  std::chrono::seconds garbage_age = std::chrono::hours(6);
};

}  // namespace hutch::cluster
