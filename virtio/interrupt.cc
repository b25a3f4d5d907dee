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

void Interrupt::report(DriverError mistake) {
  if (mistake_ == DriverError::kNone) {
    mistake_ = mistake;
    raise(kConfigChange);
  }
}

void Interrupt::reset(DriverError mistake) {
  pending_ = 0;
  mistake_ = mistake;
}

}  // namespace hutch::virtio
