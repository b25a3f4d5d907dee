#include "devices/vsock/vsock.h"

#include <sys/socket.h>

#include <algorithm>
#include <cerrno>
#include <utility>

#include "base/io.h"

namespace hutch::devices {
namespace {

// The work of one turn of the loop.
constexpr size_t kPacketsPerTurn = 64;
constexpr size_t kSendsPerTurn = 32;

// Past this a guest that gives us no buffers gets no answer, and its connect(2) times out.
constexpr size_t kMaxRefusals = 256;

// The host's ports, clear of the reserved ones below 1024 and of "any", which is -1.
constexpr uint32_t kFirstPort = 1U << 30;
constexpr uint32_t kPortCount = 1U << 31;

constexpr auto kTransmitDelay = std::chrono::milliseconds(20);

}  // namespace

Vsock::Vsock(EventLoop& loop, Fd listener)
    : loop_(loop),
      listener_(std::move(listener)),
      transmit_timer_(loop, [this] { publish_transmitted(); }) {
  set_nonblocking(listener_.get());
}

virtio::Device::Description Vsock::describe() const {
  return {.id = VIRTIO_ID_VSOCK, .queue_count = kQueueCount};
}

std::string Vsock::config() const {
  return encode(kGuestCid);
}

void Vsock::start(virtio::Queues queues, virtio::Features /*negotiated*/) {
  queues_ = queues;
  listener_watch_ = loop_.watch(listener_.get(), EPOLLIN, [this](uint32_t) { accept(); });
}

void Vsock::process(size_t queue_index) {
  if (queue_index == kTransmit) {
    take_packets();
  } else if (queue_index == kEvent) {
    transport_reset_.advance(*queues_[kEvent]);
  }
  give_packets();
}

void Vsock::stop() {
  queues_ = {};
  listener_watch_ = {};
}

void Vsock::reset() {
  streams_.clear();
  send_queue_.clear();
  refusals_.clear();
  transport_reset_ = {};
}

// ports_used_ is saved so that new streams get new ports: a guest socket that the transport reset
// has killed keeps its ports until it is closed.
void Vsock::save(Encoder& encoder) const {
  const auto known = [](const auto& item) { return item.second.stream->known_to_guest(); };
  TransportReset reset = transport_reset_;
  if (!refusals_.empty() || std::ranges::any_of(streams_, known)) {
    reset.request();
  }
  encoder(ports_used_, reset);
}

// Any values are safe, so nothing is checked.
void Vsock::restore(Decoder& decoder) {
  decoder(ports_used_, transport_reset_);
}

// --- The set of streams. ---

void Vsock::accept() {
  Fd socket(::accept4(listener_.get(), nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC));
  if (!socket && errno != EAGAIN && errno != ECONNABORTED) {
    // Out of descriptors, say. Trying again at once would spin.
    listener_watch_.set_events(EPOLLIN | EPOLLET);
    return;
  }
  listener_watch_.set_events(EPOLLIN);
  if (!socket || !make_room()) {
    return;
  }
  const uint32_t port = allocate_port();
  streams_[port].stream = std::make_unique<VsockStream>(loop_, std::move(socket), port, [=, this] {
    requeue_or_remove(port);
    give_packets();
  });
}

// Returns whether there is room for a new stream. At the limit, it drops a stream that the
// supervisor has closed, and that only waits for the guest to take its last bytes.
bool Vsock::make_room() {
  if (streams_.size() < kMaxStreams) {
    return true;
  }
  const auto gone = [](const auto& item) { return item.second.stream->supervisor_gone(); };
  const auto abandoned = std::ranges::find_if(streams_, gone);
  if (abandoned == streams_.end()) {
    return false;
  }
  const auto& [port, entry] = *abandoned;
  refuse({.src_cid = kGuestCid,
          .dst_cid = kHostCid,
          .src_port = entry.stream->guest_port(),
          .dst_port = port,
          .type = VIRTIO_VSOCK_TYPE_STREAM});
  std::erase(send_queue_, port);
  streams_.erase(abandoned);
  return true;
}

uint32_t Vsock::allocate_port() {
  uint32_t port = 0;
  do {
    port = kFirstPort + (ports_used_++ % kPortCount);
  } while (streams_.contains(port));
  return port;
}

// Call this after anything that may have changed a stream.
void Vsock::requeue_or_remove(uint32_t host_port) {
  Entry& entry = streams_.at(host_port);
  if (entry.stream->finished()) {
    std::erase(send_queue_, host_port);
    streams_.erase(host_port);
  } else if (entry.stream->has_packet() && !std::exchange(entry.is_queued, true)) {
    send_queue_.push_back(host_port);
  }
}

// --- From the guest. ---

void Vsock::take_packets() {
  virtio::Queue& queue = *queues_[kTransmit];
  for (size_t count = 0; count < kPacketsPerTurn; ++count) {
    std::optional<virtio::Chain> chain = queue.pop();
    if (!chain) {
      return;
    }
    const auto header = chain->reader().read<VsockHeader>();
    if (header && header->src_cid == kGuestCid) {
      route(*header, chain->reader());
    }
  }
  queue.reschedule();
}

void Vsock::route(const VsockHeader& header, virtio::Reader& payload) {
  const auto found = streams_.find(uint32_t{header.dst_port});
  VsockStream* stream = found == streams_.end() ? nullptr : found->second.stream.get();
  if (stream == nullptr || !stream->known_to_guest() || header.src_port != stream->guest_port() ||
      header.dst_cid != kHostCid || header.type != VIRTIO_VSOCK_TYPE_STREAM) {
    refuse(header);
    return;
  }
  stream->receive(header, payload);
  requeue_or_remove(header.dst_port);
}

void Vsock::refuse(const VsockHeader& header) {
  if (header.op != VIRTIO_VSOCK_OP_RST && refusals_.size() < kMaxRefusals) {
    refusals_.push_back({.src_cid = header.dst_cid,
                         .dst_cid = header.src_cid,
                         .src_port = header.dst_port,
                         .dst_port = header.src_port,
                         .type = header.type,
                         .op = VIRTIO_VSOCK_OP_RST});
  }
}

// --- To the guest. ---

void Vsock::give_packets() {
  if (queues_.empty()) {
    return;
  }
  virtio::ReceiveBuffers buffers(*queues_[kReceive], sizeof(VsockHeader) + 1);
  const auto can_give = [&] {
    const bool wanted = !refusals_.empty() || !send_queue_.empty();
    return wanted && !transport_reset_.under_way() && buffers.peek(0) != nullptr;
  };
  for (size_t count = 0; can_give(); ++count) {
    if (count == kSendsPerTurn) {
      queues_[kReceive]->reschedule();
      break;
    }
    if (!refusals_.empty()) {
      buffers.take().writer().write(bytes_of(refusals_.front()));
      refusals_.pop_front();
      continue;
    }
    const uint32_t port = send_queue_.front();
    send_queue_.pop_front();
    Entry& entry = streams_.at(port);
    entry.is_queued = false;
    entry.stream->send(buffers);
    requeue_or_remove(port);
  }
  publish();
}

// The guest sends a packet for each reply and another for each message that it has read, and needs
// their buffers back only to free them. Returning them with the next packet for the guest, or a
// little later, takes a round trip from three interrupts to one.
void Vsock::publish() {
  virtio::Queue& receive = *queues_[kReceive];
  virtio::Queue& transmit = *queues_[kTransmit];
  if (receive.unpublished() > 0 || transmit.unpublished() > transmit.size() / 8) {
    receive.publish_with(transmit);
  } else if (transmit.unpublished() > 0 && !std::exchange(transmit_timer_running_, true)) {
    transmit_timer_.start(kTransmitDelay);
  }
}

void Vsock::publish_transmitted() {
  transmit_timer_running_ = false;
  if (!queues_.empty()) {
    queues_[kTransmit]->publish();
  }
}

}  // namespace hutch::devices
