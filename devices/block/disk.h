#pragma once

#include <cstdint>

#include "devices/block/task.h"
#include "virtio/buffers.h"

namespace hutch::devices {

inline constexpr uint32_t kSectorSize = 512;

// What is behind a block device. The monitor is told which kind it is: a format is never guessed
// from bytes that a guest could have written.
//
// The device has checked that each range is whole blocks within the disk, and that a read-only disk
// is only read. An operation throws if it fails, and may then be repeated.
class Disk {
 public:
  struct Shape {
    uint64_t size = 0;
    uint32_t block_size = kSectorSize;
    bool read_only = false;

    static void fields(auto& self, auto& codec) {
      codec(self.size, self.block_size, self.read_only);
    }
  };

  struct Range {
    uint64_t offset;
    uint64_t size;
  };

  Disk() = default;
  Disk(const Disk&) = delete;
  Disk& operator=(const Disk&) = delete;
  virtual ~Disk() = default;

  virtual Shape shape() const = 0;

  // Both advance `target` or `source` by the range's size.
  virtual Task read(Range range, virtio::Writer& target) = 0;
  virtual Task write(Range range, virtio::Reader& source) = 0;

  // The range reads as zeros afterwards, and its space goes back to the host if that is possible.
  virtual Task zero(Range range) = 0;

  // Makes all that has completed durable. There is at most one flush at a time.
  virtual Task flush() = 0;

  // See virtio::Device::prepare_to_save().
  virtual void prepare_to_save() {}
};

}  // namespace hutch::devices
