#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "base/file.h"
#include "service/fleet/options.h"

namespace hutch {

// What tells one fleet from the other programs that share its Home: the prefix of its ids, and the
// name of its files. It holds a file lock on that identity for as long as it lives.
class FleetIdentity {
 public:
  // Throws kConflict if another process has this identity.
  explicit FleetIdentity(const FleetOptions& options);

  // Every id that the fleet makes begins with this prefix. Its first letter is not a hexadecimal
  // digit, so no id that the library makes by default can match.
  const std::string& id_prefix() const { return id_prefix_; }

  // One of the fleet's files, such as ".db". Empty for a private fleet, which keeps none.
  Path file(std::string_view extension) const;

  // For a private fleet that has stopped its sandboxes: deletes everything else that the fleet
  // made.
  void remove_leftovers(const std::shared_ptr<Home>& home) const;

 private:
  bool is_private_;
  std::string id_prefix_;
  Path lock_path_;
  Fd lock_;
};

// Deletes what private fleets left when their processes were killed. It logs its failures, and
// returns whether there was anything.
bool remove_leftovers_of_killed_fleets(const std::shared_ptr<Home>& home);

}  // namespace hutch
