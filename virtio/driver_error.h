#pragma once

#include <cstdint>

namespace hutch::virtio {

// The ways in which a driver can break the rules so that no single request can be failed for it.
// Each leaves the device needing a reset, and harms nothing else.
enum class DriverError : uint8_t {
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

inline constexpr DriverError kLastDriverError = DriverError::kBufferTooSmall;

}  // namespace hutch::virtio
