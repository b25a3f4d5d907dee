#pragma once

#include <string>
#include <vector>

#include "base/host_clock.h"
#include "service/fleet/tenant.h"

namespace hutch {

class Database;

// One version of what a name stands for. Several may have the same snapshot.
struct SnapshotVersion {
  std::string id;
  Tenant tenant;
  std::string name;
  std::string snapshot_id;
  // The fleet does not read this.
  std::string settings;
  Time created;
  std::vector<std::string> tags = {};
};

// Gives snapshots names of the form NAME:TAG, whose tags can move. A version goes with its
// snapshot.
class SnapshotTags {
 public:
  explicit SnapshotTags(Database& database) : database_(database) {}

  // The tenant's own versions, of one name or of all. Newest first.
  std::vector<SnapshotVersion> list(const Tenant& tenant, const std::string& name = "") const;

  // These changes are durable. A tag is taken from any other version of the name that has it.
  void add(const SnapshotVersion& version);
  void tag(const SnapshotVersion& version, const std::vector<std::string>& tags);
  void untag(const Tenant& tenant, const std::string& name, const std::vector<std::string>& tags);
  void erase(const SnapshotVersion& version);

 private:
  void insert_tags(const SnapshotVersion& version, const std::vector<std::string>& tags);

  Database& database_;
};

}  // namespace hutch
