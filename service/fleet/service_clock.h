#pragma once

#include <mutex>

#include "base/file.h"
#include "base/host_clock.h"
#include "base/io.h"
#include "service/fleet/times.h"

namespace hutch {

class Database;

// The time that leases, retention and storage charges go by. It runs only while a service does, and
// the next service goes on from the last saved reading. Safe from many threads.
//
// Each saved reading goes in the database, and then in a stamp file beside the database. So a
// database whose reading is behind the stamp has lost commits, as one restored from a backup has.
class ServiceClock {
 public:
  // How the last service left the database.
  enum class History {
    kComplete,
    // The service ended without closing the database, which may lack the latest commits.
    kUnclean,
    // The database is older than the stamp, or the stamp is missing. Any commit may be lost.
    kStale,
  };

  // `stamp` is empty for a database in memory.
  ServiceClock(Database& database, const Path& stamp, const HostClock& host = HostClock::real());

  History history() const { return history_; }

  ServiceTime now() const;
  Instant instant() const { return {host_.date(), now()}; }
  // The date that `time` will have, if the service runs until then and the date does not step.
  Time date_of(ServiceTime time) const;

  // Call this every second. The clock stands still from a few seconds after the last call, so a
  // stalled or suspended service loses that time. A call that comes so late counts as the end of an
  // outage.
  void tick();

  // An outage is a time in which a client may have been unable to renew a lease.
  void note_outage();
  ServiceTime last_outage() const;

  // Saves the reading, and makes it durable with every commit before it.
  void save() { save_as("open"); }
  // The same, and marks the database as complete.
  void save_and_close() { save_as("closed"); }

 private:
  ServiceTime reading_at(Deadline moment) const;
  void save_as(std::string_view state);
  void write_stamp(ServiceTime time) const;

  Database& database_;
  const HostClock& host_;
  History history_ = History::kComplete;

  // Guards stamp_ and saved_. It is taken before the Database's locks.
  std::mutex save_mutex_;
  Fd stamp_;
  ServiceTime saved_;

  // Guards all below. No other lock is taken under it.
  mutable std::mutex mutex_;
  Deadline ticked_at_ = host_.now();
  // In the steady clock's units, so that rounding at each tick does not add up.
  Clock::duration reading_at_tick_{};
  ServiceTime last_outage_;
  mutable Time date_of_zero_;
};

}  // namespace hutch
