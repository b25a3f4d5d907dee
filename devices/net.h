#pragma once

#include <array>
#include <cstdint>

#include "base/event_loop.h"
#include "devices/rate_limiter.h"
#include "hutch/fd.h"
#include "virtio/device.h"
#include "virtio/receive_buffers.h"

namespace hutch::devices {

using MacAddress = std::array<uint8_t, 6>;

// What comes before each frame, both in the queues and on the TAP (virtio 1.2, 5.1.6).
// <linux/virtio_net.h> does not compile as C++.
struct NetHeader {
  uint8_t flags;
  uint8_t gso_type;
  uint16_t header_length;
  uint16_t gso_size;
  uint16_t checksum_start;
  uint16_t checksum_offset;
  uint16_t buffer_count;
};

// virtio-net (virtio 1.2, 5.1) on a TAP device, with checksum and segmentation offloads both ways.
// Frames go straight between the TAP and the guest's buffers. With no TAP, or one that has been
// deleted, the link stays up and what the guest sends is dropped.
class Net : public virtio::Device {
 public:
  // Both are busy enough for an ioeventfd.
  enum QueueIndex : uint8_t { kReceive, kTransmit, kQueueCount };

  // The feature bits of virtio 1.2, 5.1.3.
  enum Feature : uint8_t {
    kChecksum = 0,
    kGuestChecksum = 1,
    kMac = 5,
    kGuestTso4 = 7,
    kGuestTso6 = 8,
    kHostTso4 = 11,
    kHostTso6 = 12,
    kMergeableBuffers = 15,
  };

  // `limit` applies to each direction by itself.
  Net(EventLoop& loop, MacAddress mac, RateLimit limit = {});

  // Replaces the TAP at any time, or with an empty `tap` removes it. It was opened with IFF_TAP,
  // IFF_NO_PI and IFF_VNET_HDR. The device makes it non-blocking, and uses the ioctls
  // TUNSETVNETHDRSZ and TUNSETOFFLOAD.
  void attach(Fd tap);

  Description describe() const override;
  std::string config() const override;
  void start(virtio::Queues queues, virtio::Features negotiated) override;
  void process(size_t queue_index) override;
  void stop() override;

 private:
  void configure_tap() const;
  void wake(QueueIndex queue_index);
  void transmit();
  void receive();
  bool receive_frame(virtio::ReceiveBuffers& buffers);
  bool gather_room(virtio::ReceiveBuffers& buffers, std::vector<iovec>& vectors) const;
  bool guest_accepts(const NetHeader& header) const;

  EventLoop& loop_;
  MacAddress mac_;
  RateLimiter receive_limiter_;
  RateLimiter transmit_limiter_;

  Fd tap_;
  EventLoop::Watch tap_watch_;
  bool tap_readable_ = false;  // Remembers the level, since the TAP is watched for edges.

  virtio::Queues queues_;  // Empty while stopped.
  virtio::Features features_;
};

}  // namespace hutch::devices
