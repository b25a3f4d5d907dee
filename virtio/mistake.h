#pragma once

#include <cstdint>

namespace hutch::virtio {

// The ways in which a driver can break the rules so that no single request can be failed for it.
// Each leaves the device needing a reset, and harms nothing else.
enum class Mistake : uint8_t {
  kNone,
  kBadQueueLayout,
  kQueueMissing,
  kQueueChangedWhileActive,
  kStatusOutOfOrder,
  kTooManyAvailable,
  kHeadInFlight,
  kDescriptorOutsideTable,
  kBufferOutsideMemory,
  kChainTooLong,
  kReadableAfterWritable,
  kBadIndirectTable,
  kBufferTooSmall,
};

inline constexpr Mistake kLastMistake = Mistake::kBufferTooSmall;

}  // namespace hutch::virtio
