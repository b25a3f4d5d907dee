#include "tests/unit/virtio/fake_driver.h"

#include "base/fail.h"

namespace hutch::virtio {

using namespace std::chrono_literals;

FakeDriver::FakeDriver(EventLoop& loop, FakeGuest& guest)
    : loop_(loop),
      guest_(guest),
      transport_(std::make_unique<MmioTransport>(loop, guest.memory())) {}

uint32_t FakeDriver::read(uint64_t offset) {
  uint32_t value = 0;
  transport_->read_now(offset, mutable_bytes_of(value));
  return value;
}

void FakeDriver::write(uint64_t offset, uint32_t value) {
  transport_->write_now(offset, bytes_of(value));
}

Features FakeDriver::offered_features() {
  write(VIRTIO_MMIO_DEVICE_FEATURES_SEL, 1);
  const uint64_t high = read(VIRTIO_MMIO_DEVICE_FEATURES);
  write(VIRTIO_MMIO_DEVICE_FEATURES_SEL, 0);
  return Features(high << 32 | read(VIRTIO_MMIO_DEVICE_FEATURES));
}

bool FakeDriver::negotiate(Features features) {
  write(VIRTIO_MMIO_STATUS, 0);
  queues_.clear();
  features_ = features;
  write(VIRTIO_MMIO_STATUS, Status::kAcknowledge | Status::kDriver);
  for (const uint32_t word : {0, 1}) {
    write(VIRTIO_MMIO_DRIVER_FEATURES_SEL, word);
    write(VIRTIO_MMIO_DRIVER_FEATURES, features.bits() >> (32 * word));
  }
  write(VIRTIO_MMIO_STATUS, read(VIRTIO_MMIO_STATUS) | Status::kFeaturesOk);
  return (read(VIRTIO_MMIO_STATUS) & Status::kFeaturesOk) != 0;
}

void FakeDriver::configure_queue(uint32_t index, const QueueConfig& config) {
  const auto write_address = [&](uint64_t offset, uint64_t address) {
    write(offset, address);
    write(offset + 4, address >> 32);
  };
  write(VIRTIO_MMIO_QUEUE_SEL, index);
  write(VIRTIO_MMIO_QUEUE_NUM, config.size);
  write_address(VIRTIO_MMIO_QUEUE_DESC_LOW, config.descriptor_table);
  write_address(VIRTIO_MMIO_QUEUE_AVAIL_LOW, config.available_ring);
  write_address(VIRTIO_MMIO_QUEUE_USED_LOW, config.used_ring);
  write(VIRTIO_MMIO_QUEUE_READY, config.ready ? 1 : 0);
}

void FakeDriver::add_queues(size_t count, uint16_t size) {
  for (uint32_t index = 0; index < count; ++index) {
    queues_.push_back({FakeQueue(guest_, size, features_.has(kEventIndex)), {}});
    configure_queue(index, queue(index).config());
  }
}

void FakeDriver::set_ready() {
  write(VIRTIO_MMIO_STATUS, read(VIRTIO_MMIO_STATUS) | Status::kDriverOk);
}

void FakeDriver::initialize(Features declined, uint16_t queue_size) {
  if (!negotiate(Features(offered_features().bits() & ~declined.bits()))) {
    fail(ErrorCode::kInternal, "the device refused features that it offered");
  }
  add_queues(slot().queue_count(), queue_size);
  set_ready();
}

uint16_t FakeDriver::submit(size_t queue_index, const FakeQueue::Request& request) {
  const uint16_t head = queue(queue_index).add(request);
  notify(queue_index);
  return head;
}

void FakeDriver::notify(size_t queue_index) {
  if (queue(queue_index).take_need_to_notify()) {
    slot().notification(queue_index).signal();
  }
}

void FakeDriver::run_until(const std::function<bool()>& done) {
  for (handle_interrupt(); !done(); handle_interrupt()) {
    if (!loop_.run_once(20s)) {
      fail(ErrorCode::kTimeout, "the device has stalled");
    }
  }
}

FakeQueue::Used FakeDriver::wait_used(size_t queue_index) {
  run_until([&] { return !used(queue_index).empty(); });
  FakeQueue::Used first = std::move(used(queue_index).front());
  used(queue_index).pop_front();
  return first;
}

void FakeDriver::run_until_idle() {
  for (handle_interrupt(); loop_.run_once(0ms); handle_interrupt()) {
  }
}

void FakeDriver::handle_interrupt() {
  if (!slot().interrupt_line().consume()) {
    return;
  }
  ++interrupts_;
  const uint32_t causes = read(VIRTIO_MMIO_INTERRUPT_STATUS);
  write(VIRTIO_MMIO_INTERRUPT_ACK, causes);
  if ((causes & Interrupt::kConfigChange) != 0) {
    ++config_changes_;
  }
  if ((causes & Interrupt::kUsedBuffer) != 0) {
    for (QueueState& state : queues_) {
      while (std::optional<FakeQueue::Used> next = state.ring.take_used()) {
        state.used.push_back(std::move(*next));
      }
    }
  }
}

std::string FakeDriver::save() {
  transport_->quiesce();
  Encoder encoder;
  transport_->save(encoder);
  return encoder.take();
}

void FakeDriver::restore(std::string_view state, std::unique_ptr<Device> device) {
  transport_ = std::make_unique<MmioTransport>(loop_, guest_.memory());
  slot().plug(std::move(device));
  Decoder decoder(to_bytes(state));
  transport_->restore(decoder);
  decoder.expect_end();
  transport_->resume();
}

}  // namespace hutch::virtio
