#include "devices/net.h"

#include <linux/if_tun.h>
#include <linux/virtio_ids.h>
#include <sys/ioctl.h>

#include <algorithm>
#include <cerrno>
#include <climits>
#include <utility>

#include "base/io.h"

namespace hutch::devices {
namespace {

constexpr size_t kFramesPerTurn = 64;

// A header, an Ethernet header with a VLAN tag, and the largest IP packet.
constexpr size_t kMaxFrameSize = sizeof(NetHeader) + 18 + 65535;

constexpr uint8_t kNeedsChecksum = 1;
constexpr uint8_t kGsoNone = 0;
constexpr uint8_t kGsoTcp4 = 1;
constexpr uint8_t kGsoTcp6 = 4;

// Spreads a frame of `size` bytes, whose payload is already in place, over the first buffers.
void deliver(virtio::ReceiveBuffers& buffers, NetHeader header, size_t size) {
  header.buffer_count = 0;
  for (size_t room = 0; room < size; ++header.buffer_count) {
    room += buffers.peek(header.buffer_count)->remaining();
  }
  for (uint16_t i = 0; i < header.buffer_count; ++i) {
    virtio::Chain chain = buffers.take();
    if (i == 0) {
      chain.writer().write(bytes_of(header));
    }
    chain.writer().skip(size - chain.writer().consumed());
    size -= chain.writer().consumed();
  }
}

}  // namespace

Net::Net(EventLoop& loop, MacAddress mac, RateLimit limit)
    : loop_(loop),
      mac_(mac),
      receive_limiter_(loop, limit, [this] { wake(kReceive); }),
      transmit_limiter_(loop, limit, [this] { wake(kTransmit); }) {}

void Net::attach(Fd tap) {
  tap_watch_ = {};
  tap_readable_ = false;
  tap_ = std::move(tap);
  if (!tap_) {
    return;
  }
  set_nonblocking(tap_.get());
  tap_watch_ = loop_.watch(tap_.get(), EPOLLIN | EPOLLET, [this](uint32_t) {
    tap_readable_ = true;
    wake(kReceive);
  });
  configure_tap();
}

// The ioctls fail only for a TAP that has been deleted, which is treated as no TAP.
void Net::configure_tap() const {
  if (!tap_ || queues_.empty()) {
    return;
  }
  unsigned long offloads = 0;
  if (features_.has(kGuestChecksum)) {
    offloads |= TUN_F_CSUM;
    offloads |= features_.has(kGuestTso4) ? TUN_F_TSO4 : 0;
    offloads |= features_.has(kGuestTso6) ? TUN_F_TSO6 : 0;
  }
  const int header_size = sizeof(NetHeader);
  ::ioctl(tap_.get(), TUNSETVNETHDRSZ, &header_size);
  ::ioctl(tap_.get(), TUNSETOFFLOAD, offloads);
}

virtio::Device::Description Net::describe() const {
  return {
      .id = VIRTIO_ID_NET,
      .features = virtio::Features::of(kChecksum, kGuestChecksum, kMac, kGuestTso4, kGuestTso6,
                                       kHostTso4, kHostTso6, kMergeableBuffers),
      .queue_count = kQueueCount,
  };
}

std::string Net::config() const {
  return std::string(to_string_view(bytes_of(mac_)));
}

void Net::start(virtio::Queues queues, virtio::Features negotiated) {
  queues_ = queues;
  features_ = negotiated;
  configure_tap();
}

void Net::process(size_t queue_index) {
  if (queue_index == kTransmit) {
    transmit();
  }
  // The host's stack has often answered by now, and then one interrupt serves both queues.
  receive();
  queues_[kReceive]->publish_with(*queues_[kTransmit]);
}

void Net::stop() {
  queues_ = {};
}

void Net::wake(QueueIndex queue_index) {
  if (!queues_.empty()) {
    process(queue_index);
  }
}

// The host's kernel checks the header and the frame. One that it refuses is lost, as on a wire.
void Net::transmit() {
  virtio::Queue& queue = *queues_[kTransmit];
  for (size_t count = 0; count < kFramesPerTurn; ++count) {
    std::optional<virtio::Chain> chain = transmit_limiter_.allows() ? queue.pop() : std::nullopt;
    if (!chain) {
      return;
    }
    const size_t size = chain->reader().remaining();
    if (tap_ && size > sizeof(NetHeader) && size <= kMaxFrameSize) {
      const std::vector<iovec> frame = chain->reader().vectors();
      if (::writev(tap_.get(), frame.data(), static_cast<int>(frame.size())) > 0) {
        transmit_limiter_.spend(size);
        tap_readable_ = true;
      }
    }
  }
  queue.reschedule();
}

void Net::receive() {
  virtio::ReceiveBuffers buffers(*queues_[kReceive], sizeof(NetHeader));
  for (size_t count = 0; count < kFramesPerTurn; ++count) {
    if (!tap_readable_ || !receive_limiter_.allows() || !receive_frame(buffers)) {
      return;
    }
  }
  queues_[kReceive]->reschedule();
}

// Returns false if there is no frame, or no room for one.
bool Net::receive_frame(virtio::ReceiveBuffers& buffers) {
  // The header is read into our own memory, to be checked there.
  NetHeader header{};
  std::vector<iovec> vectors{{&header, sizeof(header)}};
  if (!gather_room(buffers, vectors)) {
    return false;
  }
  // A TAP truncates a frame to fit, without saying so. A frame that reaches this extra byte was too
  // long.
  const size_t room = virtio::Cursor(vectors).remaining();
  std::byte overflow{};
  vectors.push_back({&overflow, 1});

  const ssize_t result = ::readv(tap_.get(), vectors.data(), static_cast<int>(vectors.size()));
  if (result <= 0) {
    tap_readable_ = false;
    return false;
  }
  const auto size = static_cast<size_t>(result);
  if (size > sizeof(header) && size <= room && guest_accepts(header)) {
    header.flags = features_.has(kGuestChecksum) ? header.flags : 0;
    deliver(buffers, header, size);
    receive_limiter_.spend(size);
  }
  return true;
}

// Adds room for the largest frame, or as much as the driver can ever give for one. Returns false if
// it is worth waiting for more buffers.
bool Net::gather_room(virtio::ReceiveBuffers& buffers, std::vector<iovec>& vectors) const {
  // Linux may not refill the queue until half of it is empty (virtnet_receive()), so waiting for
  // more buffers than half could wait for ever.
  const size_t half_queue = (queues_[kReceive]->size() + 1) / 2;
  const size_t max_buffers = features_.has(kMergeableBuffers) ? half_queue : 1;
  size_t room = 0;
  for (size_t i = 0; i < max_buffers; ++i) {
    if (room >= kMaxFrameSize || vectors.size() + virtio::kMaxQueueSize >= IOV_MAX) {
      break;
    }
    const virtio::Writer* buffer = buffers.peek(i);
    if (buffer == nullptr) {
      return false;
    }
    // Linux cuts its buffers from blocks of 32 KiB, so most of them join.
    buffer->append_to(vectors, i == 0 ? sizeof(NetHeader) : 0);
    room += buffer->remaining();
  }
  return true;
}

// Frames that the TAP queued for an earlier driver may use offloads that this one lacks.
bool Net::guest_accepts(const NetHeader& header) const {
  if ((header.flags & kNeedsChecksum) != 0 && !features_.has(kGuestChecksum)) {
    return false;
  }
  return header.gso_type == kGsoNone ||
         (header.gso_type == kGsoTcp4 && features_.has(kGuestTso4)) ||
         (header.gso_type == kGsoTcp6 && features_.has(kGuestTso6));
}

}  // namespace hutch::devices
