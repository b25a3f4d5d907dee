#include "devices/vsock/transport_reset.h"

#include <linux/virtio_vsock.h>

namespace hutch::devices {

void TransportReset::advance(virtio::Queue& events) {
  if (due_) {
    if (std::optional<virtio::Chain> chain = events.pop()) {
      const virtio_vsock_event event{.id = VIRTIO_VSOCK_EVENT_TRANSPORT_RESET};
      if (!chain->writer().write(bytes_of(event))) {
        events.report(virtio::DriverError::kBufferTooSmall);
      }
      due_ = false;
      additions_when_sent_ = events.watch_additions();
    }
    events.publish();
  } else if (additions_when_sent_ && events.watch_additions() != *additions_when_sent_) {
    additions_when_sent_.reset();
  }
}

}  // namespace hutch::devices
