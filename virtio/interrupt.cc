#include "virtio/interrupt.h"

namespace hutch::virtio {

const EventFd& Interrupt::line() {
  if (!line_) {
    line_.emplace();
  }
  return *line_;
}

void Interrupt::raise(uint32_t causes) {
  pending_ |= causes;
  line().signal();
}

void Interrupt::report(DriverError error) {
  if (driver_error_ == DriverError::kNone) {
    driver_error_ = error;
    raise(kConfigChange);
  }
}

void Interrupt::reset(DriverError error) {
  pending_ = 0;
  driver_error_ = error;
}

}  // namespace hutch::virtio
