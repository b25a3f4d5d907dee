#pragma once

#include <functional>
#include <mutex>
#include <stop_token>
#include <string>
#include <string_view>

namespace hutch {

class Backup;
struct FleetParts;

// Copies a fleet while it runs. Safe from many threads.
//
// The database is copied first, and the backup then has what that copy lists and is still there.
// Each sandbox is taken at one moment with the volumes that it writes to.
class Backups {
 public:
  explicit Backups(FleetParts& parts);

  // Gives `sink` a tar of a home. Throws kConflict while another backup is being taken.
  void take(const std::function<void(std::string_view)>& sink, const std::stop_token& stop);

 private:
  void gather(Backup& backup) const;
  void add_sandbox(Backup& backup, const std::string& id) const;
  void add_volume(Backup& backup, const std::string& id) const;

  FleetParts& parts_;
  std::mutex taking_;
};

}  // namespace hutch
