#pragma once

#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/host_clock.h"
#include "service/fleet/caller.h"

namespace hutch {

class Database;
class Revocations;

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

  // Of a tenant's keys, how many it may have made itself.
  static constexpr int64_t kMaxMadeByTenant = 10'000;

  // `made_by` is the id of a key of that tenant's, which the new key does not outlive.
  NewKey create(const Tenant& tenant, KeyLimits limits = {},
                const std::optional<std::string>& made_by = {});
  // Those that the tenant sees, oldest first, without those whose sandbox has stopped.
  std::vector<KeyInfo> list(const Tenant& tenant = Tenant::administrator()) const;
  // Also revokes the keys that it made. Only the administrator can revoke a key that no tenant
  // made. The tenant's sandboxes, snapshots and volumes stay.
  KeyInfo revoke(std::string_view id, const Tenant& tenant = Tenant::administrator());
  // Forgets the keys whose sandbox has stopped, and those that expired long ago.
  void prune();

  // These two throw kUnauthorized. They wait neither for the database nor for the disk.
  KeyInfo authenticate(std::string_view token) const;
  void require_valid(std::string_view id) const;

  // These two do not wait either. A signature stands for its key, in whatever narrower right `text`
  // names, and cannot be made or checked once that key is revoked. A narrow key has none, since its
  // holder could compute one for anything.
  struct Signature {
    KeyInfo key;
    std::string digits;
  };
  std::optional<Signature> sign(std::string_view key_id, std::string_view text) const;
  std::vector<std::string> ids_of(const Tenant& tenant) const;

 private:
  // Hold mutex_ for these.
  const KeyInfo* find(std::string_view id) const;
  bool has_expired(const KeyInfo& key) const;
  bool can_sign(const KeyInfo& key) const;
  const KeyInfo& checked(const KeyInfo* key) const;

  // For one more key of those that the tenant makes. Those that have ended go first.
  void make_room(const Tenant& tenant);
  void forget(std::string_view id);

  Database& database_;
  const Revocations& revocations_;
  const HostClock& clock_;

  // Guards both maps. No other lock is taken under it.
  mutable std::mutex mutex_;
  std::map<std::string, KeyInfo> by_hash_;
  std::map<std::string, std::string, std::less<>> hash_by_id_;
};

}  // namespace hutch
