#pragma once

#include <condition_variable>
#include <cstdint>
#include <functional>
#include <mutex>

#include "base/file.h"
#include "sandbox/fleet/options.h"

namespace hutch {

// What the host has left.
struct HostRoom {
  uint64_t memory = 0;
  uint64_t disk = 0;
};

// The kernel's MemAvailable, and the free space in the file system of `folder`.
HostRoom measure_host_room(const Path& folder);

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
  // For a snapshot or a volume.
  void admit_storage();

  HostRoom room() const { return measure_(); }

  // Refuses everything from now on, with kUnavailable, and waits for the tickets that are out.
  void close();

 private:
  void require_open() const;
  void require_memory(const HostRoom& room, uint32_t sandboxes) const;
  void require_disk(const HostRoom& room) const;

  AdmissionLimits limits_;
  std::function<HostRoom()> measure_;
  std::mutex mutex_;
  std::condition_variable ticket_returned_;
  uint64_t starting_ = 0;
  bool closed_ = false;
};

}  // namespace hutch
