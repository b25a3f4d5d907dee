#pragma once

#include <atomic>
#include <chrono>
#include <mutex>
#include <optional>
#include <stop_token>
#include <string>

#include "base/io.h"
#include "base/random.h"
#include "service/cluster/records.h"

namespace hutch::cluster {

// One process's right to run a sandbox, which keeps the sandbox from running on two nodes at once.
//
// The lease is valid for one term from the start of each successful write of the sandbox's record.
// While it is not valid, the holder must keep its guest stopped. A rival acquires the lease only
// when the holder has released it, or when the rival has seen no renewal for a term and a quarter.
// Each side measures that on its own monotonic clock, so their dates need not agree.
// Safe from many threads.
class FencingLease {
 public:
  FencingLease(const Records& records, const HostClock& clock, std::string sandbox_id,
               std::string job, Clock::duration term);

  struct Acquired {
    // As the last holder left it.
    Record before;
    Record record;
  };

  // Waits for the lease. If the last holder vanished while it served the sandbox, the record then
  // says what was lost. Returns nothing if the sandbox is deleted or given to another job, or once
  // a stop is requested.
  std::optional<Acquired> acquire(const std::stop_token& stop);

  // Changes the record and renews the lease, in one write. Throws kConflict or kSandboxNotFound,
  // and writes nothing, if the lease is lost.
  void update(const Records::Edit& edit);
  void renew() {
    update([](Record&) {});
  }
  // Lets the next holder begin at once. The guest must have ended.
  void release();

  // A lease that has run out becomes valid again at the next renewal, unless it is lost by then.
  bool is_valid() const { return clock_.now() < valid_until_.load(); }
  // Whether an update has found the record deleted, or naming another holder or job. It is final.
  bool is_lost() const { return is_lost_; }
  const std::string& holder() const { return holder_; }
  Clock::duration term() const { return term_; }

 private:
  // Returns nothing if the record has been renewed or reassigned since it was `seen`.
  std::optional<Record> take_over(const Record& seen);

  const Records& records_;
  const HostClock& clock_;
  const std::string sandbox_id_;
  const std::string job_;
  const Clock::duration term_;
  const std::string holder_ = random_id();

  // Held through each update(), so that a slow one cannot overwrite the result of a later one.
  // No other lock is taken under it, except by the caller's `edit`.
  std::mutex update_mutex_;
  std::atomic<Deadline> valid_until_{};
  std::atomic<bool> is_lost_ = false;
};

// Marks the record as having no holder, and as having lost nothing with the last one.
void clear_holder(Record& record);

}  // namespace hutch::cluster
