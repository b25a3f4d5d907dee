#pragma once

#include <atomic>
#include <cstdint>
#include <optional>

#include "base/event_fd.h"
#include "virtio/driver_error.h"

namespace hutch::virtio {

// All that a device tells its driver: the causes of its edge-triggered interrupt, and whether it
// needs a reset. pending() and acknowledge() may be called from any thread.
class Interrupt {
 public:
  static constexpr uint32_t kUsedBuffer = 1;
  static constexpr uint32_t kConfigChange = 2;

  // The descriptor for irqfd. It is made on first use, since most slots stay empty.
  const EventFd& line();

  // Sends an edge even while the same cause is pending, so that one which is lost on its way cannot
  // silence the device for good.
  void raise(uint32_t causes);

  uint32_t pending() const { return pending_.load(); }
  void acknowledge(uint32_t causes) { pending_.fetch_and(~causes); }

  // Marks the device as needing a reset (virtio 1.2, 2.1.2). Its queues yield nothing until then.
  void report(DriverError error);
  DriverError driver_error() const { return driver_error_; }

  // Clears the pending causes, and sets the driver error without interrupting the driver.
  void reset(DriverError error = DriverError::kNone);

 private:
  std::optional<EventFd> line_;
  std::atomic<uint32_t> pending_ = 0;
  DriverError driver_error_ = DriverError::kNone;
};

}  // namespace hutch::virtio
