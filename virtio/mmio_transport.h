#pragma once

#include <cstdint>
#include <deque>

#include "base/bytes.h"
#include "virtio/slot.h"

namespace hutch::virtio {

// The registers of virtio 1.2, 4.2.2, in front of one slot. It knows nothing of KVM:
//
//   MmioTransport transport(loop, memory);
//   transport.slot().plug(std::move(device));
//   irqfd:      transport.slot().interrupt_line()
//   ioeventfd:  transport.slot().notification(i), for the 4-byte value i at kNotifyOffset
class MmioTransport {
 public:
  static constexpr uint64_t kSize = 0x1000;
  static constexpr uint64_t kNotifyOffset = 0x50;

  MmioTransport(EventLoop& loop, const GuestMemory& memory) : loop_(loop), slot_(loop, memory) {}

  Slot& slot() { return slot_; }

  // For vCPU threads. They wait for the loop, except at the two interrupt registers. An access that
  // matches no register reads as zeros and writes nothing.
  void read(uint64_t offset, MutableBytes data);
  void write(uint64_t offset, Bytes data);

  // read() and write() on the calling thread. That must be the loop's, except for the two interrupt
  // registers, which are atomic.
  void read_now(uint64_t offset, MutableBytes data);
  void write_now(uint64_t offset, Bytes data);

  // On the loop's thread, in the order and with the rules that Slot gives.
  void quiesce() { slot_.quiesce(); }
  void save(Encoder& encoder) const;
  void restore(Decoder& decoder);
  void resume() { slot_.resume(); }

 private:
  uint32_t read_register(uint64_t offset);
  void write_register(uint64_t offset, uint32_t value);
  void write_queue_register(uint64_t offset, uint32_t value);

  EventLoop& loop_;
  Slot slot_;
  uint32_t device_features_word_ = 0;
  uint32_t driver_features_word_ = 0;
  uint32_t selected_queue_ = 0;
};

// Restores what each transport's save() wrote, one after the other. A state from a machine with
// fewer slots ends early, and leaves the later ones as they are.
void restore_slots(std::deque<MmioTransport>& transports, Decoder& decoder);

}  // namespace hutch::virtio
