#pragma once

#include <cstdint>
#include <deque>
#include <memory>
#include <unordered_map>

#include "base/event_loop.h"
#include "devices/vsock/stream.h"
#include "devices/vsock/transport_reset.h"
#include "hutch/fd.h"
#include "virtio/device.h"

namespace hutch::devices {

// virtio-vsock (virtio 1.2, 5.10), for streams that the host opens.
//
// The supervisor connects to the listening Unix socket, writes the guest's port as 4 little-endian
// bytes, and may send data at once. A refusal is a close. The guest can open nothing.
//
// Streams survive a quiesce, but are not saved. A restored guest that had any is told that they are
// gone, which costs a round trip.
class Vsock : public virtio::Device {
 public:
  // Room for the output and the input of each of a guest's 1,024 commands, and as many again.
  // Nothing is set aside for a stream until it opens.
  static constexpr size_t kMaxStreams = 4096;

  // The first two are busy enough for an ioeventfd.
  enum QueueIndex : uint8_t { kReceive, kTransmit, kEvent, kQueueCount };

  Vsock(EventLoop& loop, Fd listener);

  Description describe() const override;
  std::string config() const override;
  void start(virtio::Queues queues, virtio::Features negotiated) override;
  void process(size_t queue_index) override;
  void stop() override;
  void reset() override;
  void save(Encoder& encoder) const override;
  void restore(Decoder& decoder) override;

 private:
  struct Entry {
    std::unique_ptr<VsockStream> stream;
    bool is_queued = false;
  };

  void accept();
  bool make_room();
  uint32_t allocate_port();
  void requeue_or_remove(uint32_t host_port);

  void take_packets();
  void route(const VsockHeader& header, virtio::Reader& payload);
  void refuse(const VsockHeader& header);

  void give_packets();
  void publish();
  void publish_transmitted();

  EventLoop& loop_;
  Fd listener_;
  EventLoop::Watch listener_watch_;
  virtio::Queues queues_;  // Empty while stopped.

  std::unordered_map<uint32_t, Entry> streams_;  // By the host's port.
  std::deque<uint32_t> send_queue_;              // The streams that have a packet for the guest.
  std::deque<VsockHeader> refusals_;
  uint32_t ports_used_ = 0;
  TransportReset transport_reset_;

  Timer transmit_timer_;
  bool transmit_timer_running_ = false;
};

}  // namespace hutch::devices
