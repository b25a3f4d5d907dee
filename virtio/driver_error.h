#pragma once

#include <cstdint>

namespace hutch::virtio {

// A driver's violations of the specification that cannot be answered by failing one request. Each
// sets DEVICE_NEEDS_RESET, and harms nothing else. The numbers are saved, so add only at the end.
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
