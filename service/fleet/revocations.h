#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/file.h"

namespace hutch {

class Database;

// A folder with an empty file for each key and preview that was revoked, so that not even a
// database from a backup brings one back. Each change is durable when its method returns.
class Revocations {
 public:
  // `folder` is empty for a database in memory.
  explicit Revocations(Path folder) : folder_(std::move(folder)) {}

  void add_key(std::string_view id) const;
  void add_preview(std::string_view label, std::string_view sandbox_id) const;
  // For a preview that is opened again, since a public preview gets the same label each time.
  void remove_preview(std::string_view label, std::string_view sandbox_id) const;

  // Deletes the rows that were revoked, and forgets the previews of sandboxes that are gone.
  void enforce(Database& database, const std::vector<std::string>& sandbox_ids) const;

 private:
  void add(const std::string& name) const;

  Path folder_;
};

}  // namespace hutch
