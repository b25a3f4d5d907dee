#pragma once

#include <optional>
#include <string>
#include <vector>

#include "service/fleet/database.h"
#include "service/fleet/record.h"

namespace hutch {

// The tables `sandboxes` and `labels`. Records are read once, when the service starts, and are then
// served from memory.
class RecordTable {
 public:
  explicit RecordTable(Database& database) : database_(database) {}

  // Oldest first.
  std::vector<SandboxRecord> load() const;

  std::optional<std::string> id_of(const Tenant& tenant, const std::string& name) const;

  // Gives the record its serial.
  void insert(SandboxRecord& record);
  // Writes nothing if the record has been erased.
  void update(const SandboxRecord& before, const SandboxRecord& after);
  void erase(const std::string& id);
  // Removes every lease and retention.
  void keep_all_until_stopped();

 private:
  void insert_labels(const SandboxRecord& record);

  Database& database_;
};

}  // namespace hutch
