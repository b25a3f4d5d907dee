#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/codec.h"
#include "base/event_loop.h"
#include "base/guest_memory.h"
#include "virtio/device.h"
#include "virtio/interrupt.h"

namespace hutch::virtio {

// The bits of the device status field (virtio 1.2, 2.1).
struct Status {
  static constexpr uint8_t kAcknowledge = 1;
  static constexpr uint8_t kDriver = 2;
  static constexpr uint8_t kDriverOk = 4;
  static constexpr uint8_t kFeaturesOk = 8;
  static constexpr uint8_t kNeedsReset = 64;
};

// A place for one device. It handles all that passes between the device and its driver apart from
// requests: negotiation, setting up queues, resets and snapshots. It knows no registers, and holds
// no file descriptor while it is empty.
//
// Use it on the loop's thread, or before the loop runs.
class Slot {
 public:
  Slot(EventLoop& loop, const GuestMemory& memory) : loop_(loop), memory_(memory) {}
  Slot(const Slot&) = delete;
  Slot& operator=(const Slot&) = delete;
  ~Slot();

  // --- For the monitor. ---

  // Fills the slot, or with null empties it. If a driver is bound to the present device, the change
  // waits for that driver's reset, so that a stale mount can never write to the new disk.
  void plug(std::unique_ptr<Device> device);

  // The descriptors for irqfd and ioeventfd. They last as long as the slot; plug() may add queues.
  // A queue works without an ioeventfd too, so registering one pays only where the queue is busy.
  const EventFd& interrupt_line() { return interrupt_.line(); }
  size_t queue_count() const { return notifications_.size(); }
  const EventFd& notification(size_t queue) const { return notifications_.at(queue)->event; }

  // Stops taking requests and waits for those in flight. Call resume() even if this throws.
  void quiesce();

  // Only while quiesced.
  void save(Encoder& encoder) const;

  // On a new slot, after plug(). Throws kMalformedData for state that save() cannot have written or
  // that does not suit the device. A slot that had no driver bound suits any device, or none.
  // Touches no guest memory, and leaves the slot quiesced.
  void restore(Decoder& decoder);

  // Goes back to work. After restore(), the interrupt controller must be restored first.
  void resume();

  // --- For the transport. ---

  uint32_t device_id() const { return device_ ? device_->describe().id : 0; }
  Features offered_features() const;
  Features driver_features() const { return driver_features_; }
  void set_driver_features(Features features);

  uint8_t status() const;
  void set_status(uint8_t status);

  // Null if there is no such queue.
  const QueueConfig* queue_config(size_t queue) const;
  void set_queue_config(size_t queue, const QueueConfig& config);
  void notify(size_t queue);

  std::string config() const { return device_ ? device_->config() : std::string(); }
  uint32_t config_generation() const { return config_generation_; }
  Interrupt& interrupt() { return interrupt_; }

 private:
  struct Notification {
    EventFd event;
    EventLoop::Watch watch;
  };

  bool has_status(uint8_t bit) const { return (status_ & bit) != 0; }
  bool features_acceptable() const;
  void add_notifications(size_t queue_count);
  DriverError make_queues(std::span<const QueuePosition> positions);
  void start_device();
  void stop_device();
  void reset();

  EventLoop& loop_;
  const GuestMemory& memory_;
  Interrupt interrupt_;
  std::vector<std::unique_ptr<Notification>> notifications_;

  uint8_t status_ = 0;
  Features driver_features_;
  uint32_t config_generation_ = 0;
  std::vector<QueueConfig> queue_configs_;
  std::vector<std::unique_ptr<Queue>> queues_;  // Empty unless the status has kDriverOk.

  std::unique_ptr<Device> device_;
  std::optional<std::unique_ptr<Device>> replacement_;
  bool quiesced_ = false;
  bool started_ = false;
  uint32_t causes_to_raise_ = 0;  // From restore() to resume().
};

}  // namespace hutch::virtio
