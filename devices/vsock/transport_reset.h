#pragma once

#include <cstdint>
#include <optional>

#include "virtio/queue.h"

namespace hutch::devices {

// Tells a restored guest that its connections are gone (virtio 1.2, 5.10.6.7).
//
// Linux handles the event and incoming packets in separate work items, and the event kills every
// connected socket, though no listener. So a new connection must not be offered until the event has
// been handled. The sign of that is the driver giving the event's buffer back, which it does last
// (virtio_transport_event_work()).
class TransportReset {
 public:
  // A reset that is already under way is enough, as no connection has been made since it began.
  void request() {
    if (!under_way()) {
      due_ = true;
    }
  }

  bool under_way() const { return due_ || additions_when_sent_.has_value(); }

  void advance(virtio::Queue& events);

  static void fields(auto& self, auto& codec) { codec(self.due_, self.additions_when_sent_); }

 private:
  bool due_ = false;
  std::optional<uint16_t> additions_when_sent_;
};

}  // namespace hutch::devices
