#pragma once

#include <coroutine>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "base/event_loop.h"
#include "devices/block/io_ring.h"

namespace hutch::devices {

// What a disk tells its machine, on the loop's thread.
struct DiskAlerts {
  // The disk's requests have begun to wait for the host, or have stopped waiting.
  std::function<void(bool is_stalled)> on_stall = [](bool) {};
  // The host has dropped writes that the guest takes for done, so the machine must end.
  std::function<void(const std::string& reason)> on_lost_writes = [](const std::string&) {};
};

// Holds and retries a disk's requests while the host has no space or memory for them. One I/O error
// would make the guest's ext4 abort its journal, whereas a virtio-blk request never times out.
class Stall {
 public:
  Stall(EventLoop& loop, IoRing& ring, DiskAlerts alerts);

  // Repeats `step` for as long as it fails for want of space or memory. After a failed sync it
  // never succeeds.
  Task retry(std::function<Task()> step);

  bool is_stalled() const { return stalled_ > 0; }
  // How many requests wait for their next attempt, with no I/O in flight.
  size_t waiting() const { return waiting_.size(); }
  // What the host last refused.
  const std::optional<Error>& cause() const { return cause_; }

  void retry_now();
  // Makes the waiting requests throw their cause.
  void give_up();

 private:
  class Wait;

  IoRing& ring_;
  DiskAlerts alerts_;
  Timer timer_;
  std::vector<std::coroutine_handle<>> waiting_;
  // The requests in waiting_, and those whose next attempt is in flight.
  size_t stalled_ = 0;
  std::optional<Error> cause_;
  bool is_giving_up_ = false;
};

}  // namespace hutch::devices
