#pragma once

#include <string>
#include <string_view>
#include <vector>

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
  // Only its hash is kept, so it cannot be shown again.
  std::string token;
};

// API keys. A key acts for one owner, and an owner may have many, so that they can be rotated.
class Keys {
 public:
  Keys(Database& database, const Revocations& revocations)
      : database_(database), revocations_(revocations) {}

  NewKey create(const Tenant& tenant);
  // Oldest first.
  std::vector<KeyInfo> list() const;
  // The owner's sandboxes, snapshots and volumes stay.
  void revoke(std::string_view id);

  // Throws kUnauthorized.
  Tenant authenticate(std::string_view token) const;

 private:
  Database& database_;
  const Revocations& revocations_;
};

}  // namespace hutch
