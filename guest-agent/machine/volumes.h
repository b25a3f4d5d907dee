#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <mutex>
#include <optional>

#include "guest-agent/machine/disk.h"
#include "guest-agent/protocol/machine_types.h"
#include "guest-agent/users.h"

namespace hutch::agent {

// The disks in the machine's spare virtio-mmio slots. The calls block, and are safe from many
// threads.
class Volumes {
 public:
  void mount(const SlotMount& volume, const User& owner);
  void unmount(uint32_t number, bool write_back);

  // This one does not block.
  bool has_grown(const VolumeSize& volume) { return volume.bytes > slot_at(volume.slot).size; }
  // Grows the file system of a writable volume that is mounted.
  void grow(const VolumeSize& volume);

  // Empties the journals of the writable volumes, so that a read-only mount elsewhere sees every
  // change.
  void flush_journals();

 private:
  static constexpr uint32_t kFirstSlot = 5;
  static constexpr uint32_t kSlotCount = 8;

  struct Slot {
    // Guards this slot. No thread holds the locks of two slots.
    std::mutex mutex;
    std::optional<Disk> disk;
    Path point;
    bool read_only = false;
    // What its file system has been grown to. It is read without the mutex.
    std::atomic<uint64_t> size = 0;
  };

  Slot& slot_at(uint32_t number);

  std::array<Slot, kSlotCount> slots_;
};

}  // namespace hutch::agent
