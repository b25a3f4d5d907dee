#pragma once

#include <condition_variable>
#include <cstdint>
#include <functional>
#include <map>
#include <mutex>

#include "base/io.h"
#include "service/fleet/host_room.h"
#include "service/fleet/options.h"

namespace hutch {

// Decides whether the host can take on more. It goes by what is in use and not by what is reserved:
// a sandbox of 4 GiB usually touches a small part of that. Refusals are kHostFull.
class Admission {
 public:
  // What a sandbox is expected to take before the host's figures show it.
  static constexpr uint64_t kStartingMemory = 16 * kMiB;

  Admission(AdmissionLimits limits, std::function<HostRoom()> measure)
      : limits_(limits), measure_(std::move(measure)) {}

  // Holds room for sandboxes while they start.
  class Ticket {
   public:
    Ticket(Admission& admission, uint32_t sandboxes);
    Ticket(const Ticket&) = delete;
    Ticket& operator=(const Ticket&) = delete;
    ~Ticket();

   private:
    Admission& admission_;
    uint32_t sandboxes_;
  };

  // A short disk does not refuse a wake, which may be how its owner gets the files out.
  void admit_wake();
  // For one that was paused for memory, and is known to need this much. The host's figures are slow
  // to show that, so for a while it is not offered to the next such sandbox.
  void admit_return(uint64_t memory);
  // For a snapshot or a volume.
  void admit_storage();

  HostRoom room() const { return measure_(); }

  // How far memory is above the floor at which sandboxes are paused, on the host or in the tightest
  // cgroup. That floor is at most half of the one for admission, so a new sandbox has room to grow.
  int64_t memory_margin() const;

  // Refuses everything from now on, with kUnavailable, and waits for the tickets that are out.
  void close();

 private:
  void require_open() const;
  void require_memory(const HostRoom& room, uint64_t more) const;
  void require_disk(const HostRoom& room) const;

  AdmissionLimits limits_;
  std::function<HostRoom()> measure_;
  std::mutex mutex_;
  std::condition_variable ticket_returned_;
  uint64_t starting_ = 0;
  // What was promised to returning sandboxes, by when the promise lapses.
  std::multimap<Deadline, uint64_t> promises_;
  bool closed_ = false;
};

}  // namespace hutch
