#pragma once

#include <linux/virtio_mmio.h>

#include <deque>
#include <functional>
#include <memory>
#include <string>

#include "tests/unit/virtio/fake_queue.h"
#include "virtio/mmio_transport.h"

namespace hutch::virtio {

// Drives one slot through its registers, with no VM and on the caller's thread.
//
// It is as strict as Linux: it notifies only when the device asked, and looks at a used ring only
// after an interrupt. So a lost notification or interrupt shows as a wait that fails.
class FakeDriver {
 public:
  FakeDriver(EventLoop& loop, FakeGuest& guest);

  MmioTransport& transport() { return *transport_; }
  Slot& slot() { return transport_->slot(); }
  FakeQueue& queue(size_t index) { return queues_.at(index).ring; }
  DriverError driver_error() { return slot().interrupt().driver_error(); }

  uint32_t read(uint64_t offset);
  void write(uint64_t offset, uint32_t value);

  template <typename T>
  T config(uint64_t offset = 0) {
    T value{};
    transport_->read_now(VIRTIO_MMIO_CONFIG + offset, mutable_bytes_of(value));
    return value;
  }

  // The steps of virtio 1.2, 3.1.1. negotiate() resets the device first.
  Features offered_features();
  bool negotiate(Features features);
  void configure_queue(uint32_t index, const QueueConfig& config);
  void add_queues(size_t count, uint16_t size);
  void set_ready();

  // All the steps, taking each feature and queue on offer.
  void initialize(Features declined = {}, uint16_t queue_size = kMaxQueueSize);

  // Adds a chain and notifies the device, which runs only in the calls below.
  uint16_t submit(size_t queue, const FakeQueue::Request& request);
  void notify(size_t queue);

  // These run the loop. The first two throw if nothing happens for a long time.
  void run_until(const std::function<bool()>& done);
  FakeQueue::Used wait_used(size_t queue);
  void run_until_idle();

  // The chains that interrupts have brought, and that the test has not taken.
  std::deque<FakeQueue::Used>& used(size_t queue) { return queues_.at(queue).used; }

  void handle_interrupt();
  size_t interrupts() const { return interrupts_; }
  size_t config_changes() const { return config_changes_; }

  // Quiesces and saves.
  std::string save();

  // Moves the guest to a new transport that holds `device`, and resumes it.
  void restore(std::string_view state, std::unique_ptr<Device> device);

 private:
  struct QueueState {
    FakeQueue ring;
    std::deque<FakeQueue::Used> used;
  };

  EventLoop& loop_;
  FakeGuest& guest_;
  std::unique_ptr<MmioTransport> transport_;
  Features features_;
  std::deque<QueueState> queues_;
  size_t interrupts_ = 0;
  size_t config_changes_ = 0;
};

}  // namespace hutch::virtio
