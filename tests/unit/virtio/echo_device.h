#pragma once

#include <deque>
#include <string>
#include <utility>

#include "virtio/device.h"

namespace hutch::virtio {

// The smallest device that uses a queue: it copies what a chain has to read into what it has to
// write. While `holding`, it keeps the chains, as a device with I/O in flight does.
class EchoDevice : public Device {
 public:
  static constexpr uint32_t kId = 42;
  static constexpr unsigned kOwnFeature = 3;

  explicit EchoDevice(std::string config = "echo") : config_(std::move(config)) {}

  Description describe() const override { return {kId, Features::of(kOwnFeature), 1}; }
  std::string config() const override { return config_; }
  void start(Queues queues, Features /*negotiated*/) override { queue_ = queues[0].get(); }

  void process(size_t /*queue_index*/) override {
    while (std::optional<Chain> chain = queue_->pop()) {
      std::string bytes(std::min<size_t>(chain->reader().remaining(), 1 << 16), '\0');
      chain->reader().read(to_mutable_bytes(bytes));
      chain->writer().write(to_bytes(bytes));
      if (holding) {
        held.push_back(std::move(*chain));
      }
    }
    queue_->publish();
  }

  void stop() override { held.clear(); }

  bool holding = false;
  std::deque<Chain> held;

 private:
  std::string config_;
  Queue* queue_ = nullptr;
};

}  // namespace hutch::virtio
