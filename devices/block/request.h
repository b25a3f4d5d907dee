#pragma once

#include <cstdint>

#include "devices/block/disk.h"
#include "virtio/chain.h"

namespace hutch::devices {

// The limits that the device advertises, and holds the driver to.
inline constexpr uint32_t kMaxSegments = 254;  // A full chain, less the header and the status.
inline constexpr uint32_t kMaxSegmentSize = 64 << 10;
inline constexpr uint32_t kMaxZeroSize = 1 << 30;

// A request of the guest's, copied out and checked against the disk.
struct BlockRequest {
  enum class Kind : uint8_t { kRead, kWrite, kZero, kFlush, kGetSerial, kInvalid, kUnsupported };

  // Leaves the chain's reader at the data. Its writer must have room for the status.
  static BlockRequest parse(virtio::Chain& chain, const Disk::Shape& shape);

  bool changes_disk() const { return kind == Kind::kWrite || kind == Kind::kZero; }
  uint64_t bytes_moved() const { return kind == Kind::kZero ? 0 : range.size; }

  Kind kind;
  Disk::Range range{};
};

}  // namespace hutch::devices
