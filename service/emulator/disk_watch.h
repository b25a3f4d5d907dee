#pragma once

#include <atomic>
#include <stop_token>
#include <thread>

#include "hutch/fd.h"

namespace hutch::emulator {

// The emulated host's disk is sparse, so a write to it can find the real disk full. Its ext4 would
// abort, so QEMU stops the machine instead. This class tells QEMU to retry the write every
// second.
class DiskWatch {
 public:
  // `monitor` speaks QEMU's machine protocol, QMP.
  explicit DiskWatch(Fd monitor);

  bool is_waiting_for_room() const { return is_waiting_for_room_; }

  // Whether a wait has ended since the last call. The machine's clock stood still during it.
  bool take_end_of_wait() { return has_waited_.exchange(false); }

 private:
  void watch(const std::stop_token& stop);

  Fd monitor_;
  std::atomic<bool> is_waiting_for_room_ = false;
  std::atomic<bool> has_waited_ = false;
  std::jthread thread_;
};

}  // namespace hutch::emulator
