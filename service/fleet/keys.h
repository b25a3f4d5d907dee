#pragma once

#include <map>
#include <mutex>
#include <optional>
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
  KeyInfo authenticate(std::string_view token) const;

  // These two do not wait either. A signature stands for its key, in whatever narrower right `text`
  // names, and cannot be made or checked once that key is revoked.
  struct Signature {
    KeyInfo key;
    std::string digits;
  };
  std::optional<Signature> sign(std::string_view key_id, std::string_view text) const;
  std::vector<std::string> ids_of(const Tenant& tenant) const;

 private:
  Database& database_;
  const Revocations& revocations_;
  const HostClock& clock_;

  // Guards both maps. No other lock is taken under it.
  mutable std::mutex mutex_;
  std::map<std::string, KeyInfo> by_hash_;
  std::map<std::string, std::string, std::less<>> hash_by_id_;
};

}  // namespace hutch
