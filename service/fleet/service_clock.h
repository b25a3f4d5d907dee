#pragma once

#include <mutex>

#include "base/file.h"
#include "base/io.h"
#include "service/fleet/times.h"

namespace hutch {

class Database;

// The time that leases, retention and storage charges go by. It runs only while a service does, and
// the next service goes on from its last saved reading. Safe from many threads.
//
// Each saved reading goes in the database, and then in a stamp file beside it. So a database that
// is behind the stamp has lost commits, as one from a backup has.
class ServiceClock {
 public:
  // What the database tells of the last service.
  enum class History {
    kComplete,
    // It did not close the database, which may lack what it could not write or sync.
    kCutShort,
    // The database may lack anything.
    kStale,
  };

  // `stamp` is empty for a database in memory.
  ServiceClock(Database& database, const Path& stamp);

  History history() const { return history_; }

  ServiceTime now() const;
  Instant instant() const { return {std::chrono::system_clock::now(), now()}; }
  // If the service runs until then, and the date does not step.
  Time date_of(ServiceTime time) const;

  // Call it every second. The clock stops a few seconds after the last call, and a call that comes
  // later than that ends an outage.
  void tick();

  // An outage is a time in which a client may have been unable to renew a lease.
  void note_outage();
  ServiceTime last_outage() const;

  // Saves the reading, and makes it durable with every commit before it.
  void save() { save_as("open"); }
  // The same, from a service that has written all that it knows.
  void save_and_close() { save_as("closed"); }

 private:
  ServiceTime reading_at(Deadline moment) const;
  void save_as(std::string_view state);
  void write_stamp(ServiceTime time) const;

  Database& database_;
  History history_ = History::kComplete;

  std::mutex save_mutex_;
  Fd stamp_;
  ServiceTime saved_;

  mutable std::mutex mutex_;
  Deadline ticked_at_ = Clock::now();
  // In the steady clock's units, so that rounding at each tick does not add up.
  Clock::duration reading_at_tick_{};
  ServiceTime last_outage_;
  mutable Time date_of_zero_;
};

}  // namespace hutch
