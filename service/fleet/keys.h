#pragma once

#include <map>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

#include "base/host_clock.h"
#include "service/fleet/record.h"

namespace hutch {

class Database;
class Revocations;

struct KeyInfo {
  std::string id;
  Tenant tenant;
  Time created;
};

struct NewKey {
  KeyInfo info;
  // Only the token's hash is stored, so the token cannot be shown again.
  std::string token;
};

// API keys. A key acts for one tenant, and a tenant may have many, so that keys can be rotated.
class Keys {
 public:
  Keys(Database& database, const Revocations& revocations,
       const HostClock& clock = HostClock::real())
      : database_(database), revocations_(revocations), clock_(clock) {
    load();
  }

  // Reads the keys from the database again.
  void load();

  NewKey create(const Tenant& tenant);
  // Oldest first.
  std::vector<KeyInfo> list() const;
  // The tenant's sandboxes, snapshots and volumes stay.
  void revoke(std::string_view id);

  // Throws kUnauthorized. It waits neither for the database nor for the disk.
  Tenant authenticate(std::string_view token) const;

 private:
  Database& database_;
  const Revocations& revocations_;
  const HostClock& clock_;

  // Guards by_hash_. No other lock is taken under it.
  mutable std::mutex mutex_;
  std::map<std::string, KeyInfo> by_hash_;
};

}  // namespace hutch
