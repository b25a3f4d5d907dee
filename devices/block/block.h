#pragma once

#include <memory>
#include <optional>
#include <string>

#include "devices/block/disk.h"
#include "devices/block/io_ring.h"
#include "devices/block/request.h"
#include "devices/block/stall.h"
#include "devices/block/write_cache.h"
#include "devices/rate_limiter.h"
#include "virtio/device.h"

namespace hutch::devices {

// virtio-blk (virtio 1.2, 5.2).
//
// A restore may give the device a larger disk than it was saved with, and the guest is told. With a
// null disk the device is dead: it fails every request, and keeps the saved size. That stands in
// for a volume that a restored guest still has but must not reach.
class Block : public virtio::Device {
 public:
  // The guest shows up to 20 bytes of `serial` in /sys/block/*/serial.
  Block(EventLoop& loop, IoRing& ring, std::unique_ptr<Disk> disk, std::string serial,
        RateLimit limit = {}, DiskAlerts alerts = {});

  Description describe() const override;
  std::string config() const override;
  void start(virtio::Queues queues, virtio::Features negotiated) override;
  void process(size_t queue_index) override;
  void drain() override;
  void stop() override;
  void prepare_to_save() override;
  void save(Encoder& encoder) const override;
  void restore(Decoder& decoder) override;

 private:
  std::optional<BlockRequest> start_next_request();
  void await_io();
  bool flushes(const BlockRequest& request) const;
  bool must_wait(const BlockRequest& request) const;
  DetachedTask serve(virtio::Chain chain, BlockRequest request);
  Task perform(virtio::Chain& chain, BlockRequest request);

  IoRing& ring_;
  std::unique_ptr<Disk> disk_;
  Disk::Shape shape_;
  std::string serial_;
  RateLimiter limiter_;
  Stall stall_;
  WriteCache cache_;

  virtio::Queue* queue_ = nullptr;
  bool write_through_ = false;

  size_t requests_in_flight_ = 0;
  uint64_t bytes_in_flight_ = 0;
  bool flush_in_flight_ = false;
  bool request_waiting_ = false;
};

}  // namespace hutch::devices
