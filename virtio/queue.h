#pragma once

#include <bitset>
#include <cstddef>
#include <cstdint>
#include <optional>

#include "base/event_fd.h"
#include "base/guest_memory.h"
#include "virtio/chain.h"
#include "virtio/descriptors.h"
#include "virtio/feature_set.h"
#include "virtio/interrupt.h"

namespace hutch::virtio {

// A queue that the driver is still setting up. These are the guest's numbers, not yet checked.
struct QueueConfig {
  uint32_t size = kMaxQueueSize;
  uint64_t descriptor_table = 0;
  uint64_t available_ring = 0;
  uint64_t used_ring = 0;
  bool ready = false;

  static void fields(auto& self, auto& codec) {
    codec(self.size, self.descriptor_table, self.available_ring, self.used_ring, self.ready);
  }
};

// The three areas of a split queue (virtio 1.2, 2.7), known to be aligned and inside guest memory.
struct QueueLayout {
  static std::optional<QueueLayout> check(const QueueConfig& config, const GuestMemory& memory);

  uint16_t size;
  Bytes descriptor_table;
  MutableBytes available_ring;
  MutableBytes used_ring;
};

// How many chains the device has used, and how many of those the driver has been shown. With no
// chain in flight, a snapshot needs no more. Both wrap and are taken modulo the queue's size, so
// any values are safe.
struct QueuePosition {
  uint16_t used = 0;
  uint16_t published = 0;

  static void fields(auto& self, auto& codec) { codec(self.used, self.published); }
};

// An active split queue. Its layout is fixed: nothing that the guest writes later can move it.
class Queue {
 public:
  Queue(const GuestMemory& memory, const QueueLayout& layout, Features features,
        QueuePosition position, const EventFd& notification, Interrupt& interrupt);
  Queue(const Queue&) = delete;
  Queue& operator=(const Queue&) = delete;

  uint16_t size() const { return layout_.size; }

  // Returns the next request. Only when there is none does it ask the driver for a notification. So
  // a device that stops before the queue is empty must call reschedule(), or it is not called
  // again.
  std::optional<Chain> pop();

  // Undoes the latest pop().
  void put_back(Chain chain);

  // Shows the driver the chains used so far, and interrupts it if it asked for that.
  void publish();

  // publish() for two queues of one device, with at most one interrupt for both.
  void publish_with(Queue& other);

  // How many used chains the driver has not been shown.
  uint16_t unpublished() const { return next_used_ - published_used_; }

  // Has the device process this queue again, after the others on the loop have had a turn.
  void reschedule() { notification_.signal(); }

  // How many chains the driver has ever added, modulo 2^16. Asks to be notified of the next one.
  uint16_t watch_additions();

  // For a chain that is well formed, yet of no use to the device even for reporting an error.
  void report(DriverError error) { interrupt_.report(error); }

  QueuePosition position() const { return {next_used_, published_used_}; }

 private:
  friend class Chain;

  void mark_used(uint16_t head, uint32_t length);
  bool show_used();
  void ask_for_notification(uint16_t index);
  bool driver_wants_interrupt(uint16_t old_used) const;

  const GuestMemory& memory_;
  const QueueLayout layout_;
  const Features features_;
  const EventFd& notification_;
  Interrupt& interrupt_;

  uint16_t next_available_;
  uint16_t next_used_;
  uint16_t published_used_;
  std::bitset<kMaxQueueSize> heads_in_flight_;
};

}  // namespace hutch::virtio
