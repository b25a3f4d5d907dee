#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "base/file.h"
#include "service/fleet/options.h"

namespace hutch {

// A fleet's place in a Home that other programs share. It is locked for as long as this lives.
class FleetIdentity {
 public:
  // Throws kConflict if another process is that fleet.
  explicit FleetIdentity(const FleetOptions& options);

  // The ids of all that the fleet makes begin with this, whose first letter is no hexadecimal
  // digit. That is how it tells its own from what other programs keep in the same Home.
  const std::string& id_prefix() const { return id_prefix_; }

  // One of the fleet's files, such as ".db". Empty for a private fleet, which keeps none.
  Path file(std::string_view extension) const;

  // For a private fleet that has stopped its sandboxes: deletes all else that it made.
  void remove_remains(const std::shared_ptr<Home>& home) const;

 private:
  bool is_private_;
  std::string id_prefix_;
  Path lock_path_;
  Fd lock_;
};

// Deletes what private fleets left when their processes were killed. It logs its failures.
void remove_remains_of_killed_fleets(const std::shared_ptr<Home>& home);

}  // namespace hutch
