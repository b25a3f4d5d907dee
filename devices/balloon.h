#pragma once

#include "base/guest_memory.h"
#include "virtio/device.h"

namespace hutch::devices {

// virtio-balloon (virtio 1.2, 5.5), for its free page reporting alone: the guest names memory that
// it has freed, and that memory is discarded. The balloon itself is never inflated.
//
// None of its queues is busy enough for an ioeventfd.
class Balloon : public virtio::Device {
 public:
  // The queues of features that are not offered take no number.
  enum QueueIndex : uint8_t { kInflate, kDeflate, kReporting, kQueueCount };

  explicit Balloon(const GuestMemory& memory) : memory_(memory) {}

  Description describe() const override;
  std::string config() const override;
  void start(virtio::Queues queues, virtio::Features negotiated) override;
  void process(size_t queue_index) override;
  void stop() override;

 private:
  bool serve_next(size_t queue_index);

  const GuestMemory& memory_;
  virtio::Queues queues_;
};

}  // namespace hutch::devices
