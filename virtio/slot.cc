#include "virtio/slot.h"

#include <algorithm>
#include <utility>

namespace hutch::virtio {

Slot::~Slot() {
  stop_device();
}

void Slot::plug(std::unique_ptr<Device> device) {
  if (device) {
    add_notifications(device->describe().queue_count);
  }
  replacement_ = std::move(device);
  if (!has_status(Status::kDriver)) {
    reset();
  }
}

void Slot::add_notifications(size_t queue_count) {
  for (size_t queue = notifications_.size(); queue < queue_count; ++queue) {
    auto notification = std::make_unique<Notification>();
    // With EPOLLET every signal of an eventfd is an event, so its counter need never be read.
    notification->watch = loop_.watch(notification->event.fd(), EPOLLIN | EPOLLET,
                                      [this, queue](uint32_t) { notify(queue); });
    notifications_.push_back(std::move(notification));
  }
}

Features Slot::offered_features() const {
  if (!device_) {
    return {};
  }
  return device_->describe().features | Features::of(kVersion1, kIndirectDescriptors, kEventIndex);
}

void Slot::set_driver_features(Features features) {
  if (!has_status(Status::kFeaturesOk)) {
    driver_features_ = features;
  }
}

bool Slot::features_acceptable() const {
  return driver_features_.has(kVersion1) && offered_features().contains(driver_features_);
}

uint8_t Slot::status() const {
  return interrupt_.driver_error() == DriverError::kNone ? status_ : status_ | Status::kNeedsReset;
}

// virtio 1.2, 3.1.1. Bits are only ever added, until a reset clears them all.
void Slot::set_status(uint8_t status) {
  if (!device_) {
    return;
  }
  if (status == 0) {
    reset();
    return;
  }
  const auto adds = [&](uint8_t bit) { return (status & bit) != 0 && !has_status(bit); };
  status_ |= status & ~(Status::kFeaturesOk | Status::kDriverOk | Status::kNeedsReset);

  // The driver learns of a refusal by reading the bit back.
  if (adds(Status::kFeaturesOk) && has_status(Status::kDriver) && features_acceptable()) {
    status_ |= Status::kFeaturesOk;
  }
  if (adds(Status::kDriverOk)) {
    const DriverError error = make_queues(std::vector<QueuePosition>(queue_configs_.size()));
    if (error != DriverError::kNone) {
      interrupt_.report(error);
      return;
    }
    status_ |= Status::kDriverOk;
    start_device();
  }
}

const QueueConfig* Slot::queue_config(size_t queue) const {
  return queue < queue_configs_.size() ? &queue_configs_[queue] : nullptr;
}

void Slot::set_queue_config(size_t queue, const QueueConfig& config) {
  if (has_status(Status::kDriverOk)) {
    interrupt_.report(DriverError::kQueueChangedWhileActive);
  } else if (queue < queue_configs_.size()) {
    queue_configs_[queue] = config;
  }
}

void Slot::notify(size_t queue) {
  if (started_ && queue < queues_.size()) {
    device_->process(queue);
  }
}

DriverError Slot::make_queues(std::span<const QueuePosition> positions) {
  if (!has_status(Status::kFeaturesOk)) {
    return DriverError::kStatusOutOfOrder;
  }
  std::vector<std::unique_ptr<Queue>> queues;
  for (size_t i = 0; i < queue_configs_.size() && queue_configs_[i].ready; ++i) {
    const std::optional layout = QueueLayout::check(queue_configs_[i], memory_);
    if (!layout) {
      return DriverError::kBadQueueLayout;
    }
    queues.push_back(std::make_unique<Queue>(memory_, *layout, driver_features_, positions[i],
                                             notification(i), interrupt_));
  }
  if (queues.size() + device_->describe().optional_queue_count < queue_configs_.size()) {
    return DriverError::kQueueMissing;
  }
  queues_ = std::move(queues);
  return DriverError::kNone;
}

void Slot::start_device() {
  if (started_ || quiesced_ || !has_status(Status::kDriverOk)) {
    return;
  }
  started_ = true;
  device_->start(queues_, driver_features_);
  // Notifications that came while the device was stopped are gone.
  for (size_t queue = 0; queue < queues_.size(); ++queue) {
    device_->process(queue);
  }
}

void Slot::stop_device() {
  if (std::exchange(started_, false)) {
    device_->stop();
  }
}

// The driver may free its buffers as soon as the reset reads back, so I/O in flight ends first.
void Slot::reset() {
  stop_device();
  queues_.clear();
  if (replacement_) {
    device_ = std::move(*replacement_);
    replacement_.reset();
  } else if (device_) {
    device_->reset();
  }
  status_ = 0;
  driver_features_ = {};
  queue_configs_.assign(device_ ? device_->describe().queue_count : 0, {});
  interrupt_.reset();
}

}  // namespace hutch::virtio
