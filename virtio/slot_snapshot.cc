// The part of Slot that takes it through a snapshot.

#include <utility>

#include "base/fail.h"
#include "virtio/slot.h"

namespace hutch::virtio {
namespace {

// What a slot saves when a driver is bound. The device's own state follows it.
struct BoundState {
  uint32_t device_id = 0;
  uint64_t driver_features = 0;
  std::vector<QueueConfig> queue_configs;
  std::vector<QueuePosition> positions;
  std::string config;
  uint32_t config_generation = 0;
  uint32_t pending_causes = 0;
  DriverError driver_error = DriverError::kNone;

  static void fields(auto& self, auto& codec) {
    codec(self.device_id, self.driver_features, self.queue_configs, self.positions, self.config,
          self.config_generation, self.pending_causes, self.driver_error);
  }
};

void expect(bool condition, std::string_view problem) {
  if (!condition) {
    fail(ErrorCode::kMalformedData, "cannot restore a virtio device: {}", problem);
  }
}

}  // namespace

void Slot::quiesce() {
  quiesced_ = true;
  if (started_) {
    device_->drain();
  }
  stop_device();
  if (device_) {
    device_->prepare_to_save();
  }
}

void Slot::save(Encoder& encoder) const {
  encoder(status_);
  if (!has_status(Status::kDriver)) {
    return;
  }
  std::vector<QueuePosition> positions(queue_configs_.size());
  for (size_t i = 0; i < queues_.size(); ++i) {
    positions[i] = queues_[i]->position();
  }
  encoder(BoundState{
      .device_id = device_id(),
      .driver_features = driver_features_.bits(),
      .queue_configs = queue_configs_,
      .positions = std::move(positions),
      .config = config(),
      .config_generation = config_generation_,
      .pending_causes = interrupt_.pending() | causes_to_raise_,
      .driver_error = interrupt_.driver_error(),
  });
  device_->save(encoder);
}

void Slot::restore(Decoder& decoder) {
  quiesced_ = true;
  const auto status = decoder.get<uint8_t>();
  expect((status & Status::kNeedsReset) == 0, "its status is impossible");
  if ((status & Status::kDriver) == 0) {
    expect((status & (Status::kFeaturesOk | Status::kDriverOk)) == 0, "its status is impossible");
    status_ = device_ ? status : 0;
    return;
  }

  auto state = decoder.get<BoundState>();
  if (!device_ || state.device_id != device_id()) {
    fail(ErrorCode::kMalformedData,
         "cannot restore a virtio device: the guest is using one of type {}, but the slot has {}",
         state.device_id, device_id());
  }
  expect(state.queue_configs.size() == queue_configs_.size() &&
             state.positions.size() == queue_configs_.size(),
         "it has the wrong number of queues");
  expect(state.driver_error <= kLastDriverError, "its error state is unknown");
  expect((state.pending_causes & ~(Interrupt::kUsedBuffer | Interrupt::kConfigChange)) == 0,
         "its interrupt has an unknown cause");
  device_->restore(decoder);

  status_ = status & ~Status::kDriverOk;
  driver_features_ = Features(state.driver_features);
  expect(!has_status(Status::kFeaturesOk) || features_acceptable(),
         "the guest is using features that the device does not have");
  queue_configs_ = std::move(state.queue_configs);
  if ((status & Status::kDriverOk) != 0) {
    expect(make_queues(state.positions) == DriverError::kNone, "its queues are not valid");
    status_ = status;
  }
  interrupt_.reset(state.driver_error);

  // The save may have lost an edge on its way through irqfd. The edge's cause is then still
  // pending, so raise the pending causes again.
  causes_to_raise_ = state.pending_causes;
  config_generation_ = state.config_generation;
  if (config() != state.config) {
    ++config_generation_;
    causes_to_raise_ |= Interrupt::kConfigChange;
  }
}

void Slot::resume() {
  quiesced_ = false;
  if (causes_to_raise_ != 0) {
    interrupt_.raise(std::exchange(causes_to_raise_, 0));
  }
  start_device();
}

}  // namespace hutch::virtio
