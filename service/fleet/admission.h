#pragma once

#include <condition_variable>
#include <cstdint>
#include <functional>
#include <map>
#include <mutex>

#include "base/host_clock.h"
#include "base/io.h"
#include "service/fleet/headroom.h"
#include "service/fleet/options.h"

namespace hutch {

// Decides whether the host can take on more. It goes by the memory in use, and not by the
// sandboxes' sizes, since a sandbox of 4 GiB usually touches a small part of that. A refusal throws
// kHostFull.
class Admission {
 public:
  // The memory that a starting sandbox is expected to take before the host's figures show it.
  static constexpr uint64_t kStartingMemory = 16 * kMiB;

  Admission(AdmissionLimits limits, std::function<Headroom()> measure, const HostClock& clock)
      : limits_(limits), measure_(std::move(measure)), clock_(clock) {}

  // Admits sandboxes, and counts kStartingMemory for each while they start.
  class Ticket {
   public:
    enum class Kind {
      kNew,
      // A lack of disk does not refuse a wake, which may be how a tenant gets its files out.
      kWake,
      // A wake for which memory has been set aside.
      kAwaitedWake,
    };

    Ticket(Admission& admission, uint32_t sandboxes, Kind kind = Kind::kNew);
    Ticket(const Ticket&) = delete;
    Ticket& operator=(const Ticket&) = delete;
    ~Ticket();

   private:
    Admission& admission_;
    uint32_t sandboxes_;
  };

  // For a sandbox that was paused for memory, and is known to need this much. The host's figures
  // show that use only gradually, so the memory is set aside for a while, and is not offered to the
  // next such sandbox. One that `is_overdue` may use all of memory_margin().
  void set_aside(uint64_t memory, bool is_overdue = false);
  // For a snapshot or a volume.
  void admit_storage();

  Headroom headroom() const { return measure_(); }

  // How far available memory is above the floor at which MemoryGuard pauses sandboxes, on the host
  // or in the tightest cgroup. That floor is at most half of the floor for admission, so that a new
  // sandbox has room to grow.
  int64_t memory_margin() const;

  // Refuses everything from now on, with kUnavailable.
  void close();
  // Waits until no Ticket is left.
  void await_tickets();

 private:
  void require_open() const;
  void require_memory(const Headroom& headroom, uint64_t more) const;
  void require_disk(const Headroom& headroom) const;

  const AdmissionLimits limits_;
  const std::function<Headroom()> measure_;
  const HostClock& clock_;

  // Guards all below. The host is measured before it is taken.
  std::mutex mutex_;
  std::condition_variable ticket_returned_;
  uint64_t starting_ = 0;
  // Bytes set aside by set_aside(), keyed by when they are released.
  std::multimap<Deadline, uint64_t> set_aside_;
  bool closed_ = false;
};

}  // namespace hutch
