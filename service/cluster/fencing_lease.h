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

// One process's right to run a sandbox, which is what keeps it from running twice.
//
// A holder is sure of it for one term after each write of the record that succeeds, and must stop
// the guest when it is not. Another takes it only when it is released, or when the record has stood
// still for longer than that. Each times this by its own clock, so the clocks need not agree.
// Safe from many threads.
class FencingLease {
 public:
  FencingLease(const Records& records, std::string sandbox_id, std::string job,
               Clock::duration term);

  struct Taken {
    // As the last holder left it.
    Record before;
    Record record;
  };

  // Waits for it. If the last holder vanished, the record then says what was lost. Nothing if the
  // sandbox is not this job's to run, or once a stop is requested.
  std::optional<Taken> take(const std::stop_token& stop);

  // Changes the record, which renews the tenure. Throws kConflict if it is lost.
  void update(const Records::Edit& edit);
  // Lets the next holder begin at once. The guest must have ended.
  void release();

  bool is_sure() const { return Clock::now() < sure_until_.load(); }
  bool is_lost() const { return is_lost_; }
  const std::string& holder() const { return holder_; }
  Clock::duration term() const { return term_; }

 private:
  std::optional<Record> take_from(const Record& seen);

  const Records& records_;
  const std::string sandbox_id_;
  const std::string job_;
  const Clock::duration term_;
  const std::string holder_ = random_id();

  std::mutex update_mutex_;
  std::atomic<Deadline> sure_until_{};
  std::atomic<bool> is_lost_ = false;
};

// As a holder leaves it.
void vacate(Record& record);

}  // namespace hutch::cluster
