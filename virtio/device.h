#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>

#include "base/codec.h"
#include "virtio/feature_set.h"
#include "virtio/queue.h"

namespace hutch::virtio {

using Queues = std::span<const std::unique_ptr<Queue>>;

// What a transport needs of a device. Every call comes on the event loop's thread.
//
//   stopped --start()--> started --stop()--> stopped
//
// A device is stopped before its driver is ready, after a reset, and during a snapshot. It may use
// its queues only while started.
class Device {
 public:
  struct Description {
    uint32_t id;        // virtio 1.2, 5.
    Features features;  // The transport adds those of the queues.
    size_t queue_count;
    size_t optional_queue_count = 0;  // How many of the last queues the driver may leave out.
  };

  Device() = default;
  Device(const Device&) = delete;
  Device& operator=(const Device&) = delete;
  virtual ~Device() = default;

  virtual Description describe() const = 0;

  // The configuration space. None of our devices has a field that the driver may change.
  virtual std::string config() const = 0;

  // The driver is ready, or a snapshot is over. The slot then calls process() for each queue.
  virtual void start(Queues queues, Features negotiated) = 0;

  // The driver may have added to a queue. Does a bounded amount of work, and calls
  // Queue::reschedule() if that was not all.
  virtual void process(size_t queue_index) = 0;

  // Comes before stop() for a snapshot, in which no request may fail. Finishes those in flight, or
  // throws if one cannot finish now. The device then stays started.
  virtual void drain() {}

  // Returns only when every chain is back in its queue and the kernel holds no guest buffer.
  // Used chains may stay unpublished until after the next start(), also across a snapshot.
  virtual void stop() = 0;

  // The rest are called only while stopped.

  // The driver has reset the device. Forgets that driver's state.
  virtual void reset() {}

  // Writes to the device's files whatever a snapshot will read from them.
  virtual void prepare_to_save() {}

  // State of the device's own. The slot saves the features, the queues and the interrupt.
  virtual void save(Encoder& /*encoder*/) const {}
  virtual void restore(Decoder& /*decoder*/) {}
};

}  // namespace hutch::virtio
